from mcm.bench.predict import measure
from mcm.models.config import NetworkConfig


def test_both_sides_of_the_benchmark_write_the_same_masks(monkeypatch):
    def once(contenders, rounds):
        return {name: {"median": run() or 1} for name, run in contenders.items()}

    monkeypatch.setattr("mcm.bench.predict.in_turns", once)
    result = measure(frames=3, size=32, network=NetworkConfig(width=4, ccm=True, transformer="all"))
    assert result["dice_between_them"] >= 0.999
    assert result["peak_memory_mb"].keys() == {"product", "baseline"}
