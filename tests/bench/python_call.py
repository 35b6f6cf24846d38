"""Does in Python what library_call.c does. A table `obs.csv` is given as arrays."""
# mypy: disable-error-code="import-not-found"

import json
import sys
import time
from pathlib import Path

import numpy as np
import pinnc

if __name__ == "__main__":
    source, folder, *options = sys.argv[1:]
    table = Path(source).with_name("obs.csv")
    data = {"obs": np.genfromtxt(table, delimiter=",", names=True)} if table.exists() else None
    began = time.process_time()
    solution = pinnc.Problem.from_file(source, data).solve(
        threads=1,
        check=False,
        profile="profile" in options,
        sensitivities="sensitivities" in options,
    )
    solution.save(folder)
    print(json.dumps({"calls": time.process_time() - began, "result": solution.result}))
