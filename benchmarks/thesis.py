"""The thesis against PyPI's mirt, and against R's mirt if Rscript can load it.

python benchmarks/thesis.py [REPLICATIONS]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import cpu_seconds, process, simstudy

# isort: split
import mirt
import numpy as np
from mirt.equating import irt_kernel_equating

import simstudy as ss

SIZES = (250, 1000, 4000, 16000)
PEER_REPLICATIONS = 10  # before our run, and as many again after it
R_FITS = """
suppressMessages(library(mirt))
form <- function(seed) { set.seed(seed); list(a = runif(20, 1, 2), b = rnorm(20)) }
forms <- lapply(c(1234567, 260688), form)
fit <- function(f, n) {
  x <- simdata(f$a, -f$a * f$b, n, itemtype = "dich")
  mirt(x, 1, "2PL", SE = TRUE, verbose = FALSE)
}
invisible(fit(forms[[1]], 250))
used <- system.time(for (i in 1:2) for (n in c(250, 1000, 4000, 16000)) lapply(forms, fit, n))
cat("\\n", (used[["user.self"]] + used[["sys.self"]]) / 2)
"""


def peer_replication(forms, rng):
    for n in SIZES:
        fits = []
        for a, b in forms:
            curves = 1 / (1 + np.exp(-a * (rng.normal(size=(n, 1)) - b)))
            fits.append(mirt.fit_mirt((rng.random(curves.shape) < curves).astype(int)))
        irt_kernel_equating(fits[0].model, fits[1].model)


def main(replications: int) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def ours(name, count):
            options = "--jobs", 1, "--no-report", "--replications", count
            return simstudy("run", "thesis", "--out", Path(folder, name), *options)

        ours("compile", 1)
        start_up = ours("start-up", 1)
        items = ss.Run(Path(folder, "start-up")).stored("items", {"n": 250})
        forms = [(rows.a.to_numpy(), rows.b.to_numpy()) for _, rows in items.groupby("test")]
        rng = np.random.default_rng(1)
        peer_replication(forms, rng)

        def peer():
            return [
                cpu_seconds(lambda: peer_replication(forms, rng)) for _ in range(PEER_REPLICATIONS)
            ]

        before, whole, after = peer(), ours("whole", replications), peer()
    each, theirs = (whole.cpu - start_up.cpu) / (replications - 1), np.mean(before + after)
    print(f"CPU time for one replication at all four sample sizes, from {replications:,}:")
    print(
        f"  simstudy   {1000 * each:8.2f} ms  ({whole.cpu:.0f} s in all, {whole.megabytes:.0f} MB)"
    )
    print(f"  PyPI mirt  {1000 * theirs:8.0f} ms  ({theirs / each:.0f} times as long)")
    if (
        shutil.which("Rscript")
        and "TRUE" in process("Rscript", "-e", "require(mirt) -> x; x").output
    ):
        in_r = float(process("Rscript", "-e", R_FITS).output.split()[-1])
        print(f"  R mirt     {1000 * in_r:8.0f} ms  ({in_r / each:.0f} times as long; fits only)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
