"""Translation of raw text: segmentation, glossary constraints, term reports and parallelism."""
