"""Translation with a translation memory: stored, adapted and steered results."""
