// `pinnc check`: every diagnostic, and no training.
#include "cli/commands.h"

PinnExit command_check(const PinnCommand *call) {
  static const struct option options[] = {SET_OPTION, {0}};
  CheckRequest request = {0};
  for (int code; (code = pinn_next_option(call, options)) != -1;)
    if (code != OPTION_SET || !request_set(call, &request)) return PINN_EXIT_WRONG_INPUT;
  bool sound = request_file(call, &request) && request_check(call, &request);
  return sound ? PINN_EXIT_OK : PINN_EXIT_WRONG_INPUT;
}
