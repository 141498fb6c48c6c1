"""Run both estimators over the fixed simulation grid."""

from matchgauge.gazetteer import simulation

SIZES = (300, 1_000, 10_000, 100_000)
COMPLETENESSES = (0.05, 0.15, 0.3, 0.5, 0.65, 0.8, 0.95)
REPEATS = 200
SEED = 2007

if __name__ == "__main__":
    samples = simulation.simulate(
        simulation.TAILS, SIZES, COMPLETENESSES, repeats=REPEATS, seed=SEED
    )
    print(simulation.scores(samples).to_string())
