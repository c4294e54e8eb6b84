"""Translation of out-of-vocabulary (OOV) words, after Chang et al. (2011)."""
