# Parsing and formatting of the whitespace-separated fields of Moses's and KenLM's text formats.

from libc.stdlib cimport strtof
from libc.string cimport memchr
from libcpp.string cimport string

cdef extern from "<charconv>" namespace "std" nogil:
    cdef cppclass chars_format:
        pass
    chars_format general "std::chars_format::general"
    ctypedef struct to_chars_result:
        char* ptr
    to_chars_result to_chars(char* first, char* last, float value)
    to_chars_result to_chars(char* first, char* last, float value, chars_format fmt, int precision)

cdef enum:
    MAX_POSITION_DIGITS = 9  # so that a position in a link fits an int32
    MAX_FLOAT_CHARACTERS = 32
    SHORTEST_ROUND_TRIP = 0  # a `precision` for `append_float`

# A half-open range of a buffer. The buffer is NUL-terminated, as every bytes object is.
cdef struct ByteRange:
    const char* start
    const char* stop


cdef inline ByteRange get_byte_range(bytes data) noexcept:
    """Return the range of all of `data`. It is valid for the lifetime of `data`."""
    cdef const char* start = data
    return ByteRange(start, start + len(data))


cdef inline bint is_whitespace(char character) noexcept nogil:
    return character == b" " or character == b"\t" or character == b"\r"


cdef inline bint read_line(ByteRange* unread, ByteRange* line) noexcept nogil:
    """Consume one line of `unread` into `line`, without its newline. Return False at the end."""
    if unread.start == unread.stop:
        return False
    line.start = unread.start
    line.stop = <const char*>memchr(unread.start, b"\n", unread.stop - unread.start)
    if line.stop:
        unread.start = line.stop + 1
    else:
        unread.start = line.stop = unread.stop
    return True


cdef inline bint read_word(ByteRange* unread, ByteRange* word) noexcept nogil:
    """Consume one word of `unread` into `word`. At the end, return False with `word` empty."""
    while unread.start < unread.stop and is_whitespace(unread.start[0]):
        unread.start += 1
    word.start = unread.start
    while unread.start < unread.stop and not is_whitespace(unread.start[0]):
        unread.start += 1
    word.stop = unread.start
    return word.stop > word.start


cdef inline bint parse_float(ByteRange word, float* value) noexcept nogil:
    """Parse `word` into `value`. Return False if it is not a number, or is NaN."""
    cdef char* stop = NULL
    value[0] = strtof(word.start, &stop)
    return stop == word.stop and value[0] == value[0]


cdef inline bint parse_link(ByteRange word, int* source, int* target) noexcept nogil:
    """Parse a link such as 3-4 into `source` and `target`. Return False if `word` is malformed."""
    cdef int* position = source
    cdef int digit_count = 0
    source[0] = target[0] = 0
    while word.start < word.stop:
        if b"0" <= word.start[0] <= b"9" and digit_count < MAX_POSITION_DIGITS:
            position[0] = position[0] * 10 + (word.start[0] - ord("0"))
            digit_count += 1
        elif word.start[0] == b"-" and digit_count and position == source:
            position = target
            digit_count = 0
        else:
            return False
        word.start += 1
    return position == target and digit_count > 0


cdef inline int append_float(string& output, float value, int precision) except -1 nogil:
    """Append `value` to `output` with `precision` significant digits.

    SHORTEST_ROUND_TRIP selects the minimum number of digits that parses back to `value` exactly.
    """
    cdef char buffer[MAX_FLOAT_CHARACTERS]
    cdef char* stop
    if precision == SHORTEST_ROUND_TRIP:
        stop = to_chars(buffer, buffer + MAX_FLOAT_CHARACTERS, value).ptr
    else:
        stop = to_chars(buffer, buffer + MAX_FLOAT_CHARACTERS, value, general, precision).ptr
    output.append(buffer, stop - buffer)
    return 0
