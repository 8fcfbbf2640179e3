"""rna beside its peers. Run `python -m benchmarks [topic[:name] ...]`."""
