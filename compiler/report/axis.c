#include "report/axis.h"

#include "report/markup.h"

#include <string.h>

enum { NAME_LENGTH = 34, MAX_DECADES = 24 };

static const double DIGIT_WIDTH = 6.7;

void range_add(Range *range, double value) {
  if (!is_plottable(value)) return;
  if (value < range->low) range->low = value;
  if (value > range->high) range->high = value;
}

static const char *sign(double value) { return value < 0 ? "−" : ""; }

static const char *power_of_ten(PinnArena *arena, int exponent) {
  return pinn_format(arena, "10<tspan dy=\"-5\" font-size=\"9\">%s%.0f</tspan>", sign(exponent),
                     fabs((double)exponent));
}

static void add_tick(Axis *axis, double value, const char *label, int digits) {
  if (axis->tick_count == AXIS_MAX_TICKS) return;
  axis->ticks[axis->tick_count++] = (Tick){value, label, digits * DIGIT_WIDTH};
  axis->widest = fmax(axis->widest, digits * DIGIT_WIDTH);
}

static const char *title(PinnArena *arena, const char *name, double offset, int exponent) {
  PinnBuffer out = {.arena = arena};
  const char *text = markup_shorten(arena, name, NAME_LENGTH);
  if (offset != 0)
    text = pinn_format(arena, "%s %s %.12g", text, offset > 0 ? "−" : "+", fabs(offset));
  markup_put(&out, exponent && strchr(text, ' ') ? "(%s)" : "%s", text);
  if (exponent) pinn_putf(&out, " / %s", power_of_ten(arena, exponent));
  return out.bytes;
}

// Gives room to a range that is empty, or no wider than rounding.
static Range opened(Range range) {
  if (range.low > range.high) return (Range){0, 1};
  double size = fmax(fabs(range.low), fabs(range.high));
  if (size < 1e-290) return (Range){-1, 1};
  if (range.high - range.low > 1e-10 * size) return range;
  return (Range){range.low - size / 10, range.high + size / 10};
}

// The least of 1, 2 and 5 times a power of ten that is at least `least`.
static double round_step(double least) {
  double unit = pow(10, floor(log10(least))), ratio = least / unit;
  return unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

Axis axis_linear(PinnArena *arena, const char *name, Range range, double margin, int most) {
  range = opened(range);
  double span = range.high - range.low, step = round_step(span / fmax(most, 5));
  Axis axis = {.range = {range.low - margin * span, range.high + margin * span}};
  double coarse = pow(10, ceil(log10(span)));
  double offset = span < 1e-3 * fabs(range.low) ? round(range.low / coarse) * coarse : 0;
  double low = axis.range.low - offset, high = axis.range.high - offset;
  int exponent = (int)floor(log10(fmax(fabs(low), fabs(high))));
  if (exponent >= -2 && exponent <= 4) exponent = 0;
  double unit = pow(10, exponent), first = ceil(low / step - 1e-6);
  int decimals = (int)fmax(0, ceil(-log10(step / unit) - 1e-6));
  for (int i = 0; first + i <= high / step + 1e-6; i++) {
    double value = (first + i) * step;
    const char *label = pinn_format(arena, "%s%.*f", sign(value), decimals, fabs(value) / unit);
    add_tick(&axis, value + offset, label, markup_length(label));
  }
  axis.title = title(arena, name, offset, exponent);
  return axis;
}

Axis axis_logarithmic(PinnArena *arena, const char *name, Range range, int most) {
  if (!(range.high > 1e-270)) range = (Range){0.1, 1};
  int high = (int)ceil(log10(range.high));
  int low = (int)fmin(floor(log10(fmax(range.low, pow(10, high - MAX_DECADES)))), high - 1);
  Axis axis = {.logarithmic = true,
               .range = {pow(10, low), pow(10, high)},
               .title = title(arena, name, 0, 0)};
  int step = (high - low + most - 1) / most;
  for (int exponent = low; exponent <= high; exponent++)
    if (exponent % step == 0) add_tick(&axis, pow(10, exponent), power_of_ten(arena, exponent), 5);
  return axis;
}

double axis_fraction(const Axis *axis, double value) {
  Range r = axis->range;
  if (value <= r.low || value >= r.high) return value >= r.high;
  return axis->logarithmic ? log(value / r.low) / log(r.high / r.low)
                           : (value - r.low) / (r.high - r.low);
}
