# The layout of a row of BLEU counts: the clipped matches of 1- to 4-grams, then the hypothesis's
# total numbers of 1- to 4-grams, then the reference length.
cdef enum:
    MAX_NGRAM_ORDER = 4
    FIRST_TOTAL_COLUMN = 4
    REFERENCE_LENGTH_COLUMN = 8
    BLEU_COLUMN_COUNT = 9
