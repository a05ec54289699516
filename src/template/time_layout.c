#include "template/time.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

typedef enum Field {
    // Numbers, in the order of `Reading.numbers`.
    YEAR,
    SHORT_YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR_OF_24,
    HOUR_OF_12,
    MINUTES,
    SECONDS_OF_MINUTE,
    NUMBER_COUNT,
    MONTH_NAME,
    DAY_NAME,
    HALF_OF_DAY,
    ZONE_NAME,
    OFFSET,
    FRACTION,
    LITERAL,
} Field;

typedef struct Element {
    const char *spelling;
    Field field;
    int width; // the most digits of a number
    char pad;  // fills a number up to its width
} Element;

// Longer spellings come first.
static const Element ELEMENTS[] = {
    {"January", MONTH_NAME},
    {"Jan", MONTH_NAME},
    {"Monday", DAY_NAME},
    {"Mon", DAY_NAME},
    {"MST", ZONE_NAME},
    {"2006", YEAR, 4, '0'},
    {"002", DAY_OF_YEAR, 3, '0'},
    {"__2", DAY_OF_YEAR, 3, ' '},
    {"01", MONTH, 2, '0'},
    {"02", DAY, 2, '0'},
    {"03", HOUR_OF_12, 2, '0'},
    {"04", MINUTES, 2, '0'},
    {"05", SECONDS_OF_MINUTE, 2, '0'},
    {"06", SHORT_YEAR, 2, '0'},
    {"15", HOUR_OF_24, 2, '0'},
    {"_2", DAY, 2, ' '},
    {"1", MONTH, 2},
    {"2", DAY, 2},
    {"3", HOUR_OF_12, 2},
    {"4", MINUTES, 2},
    {"5", SECONDS_OF_MINUTE, 2},
    {"PM", HALF_OF_DAY},
    {"pm", HALF_OF_DAY},
    {"-070000", OFFSET},
    {"-07:00:00", OFFSET},
    {"-0700", OFFSET},
    {"-07:00", OFFSET},
    {"-07", OFFSET},
    {"Z070000", OFFSET},
    {"Z07:00:00", OFFSET},
    {"Z0700", OFFSET},
    {"Z07:00", OFFSET},
    {"Z07", OFFSET},
};

static const char *const MONTHS[] = {"January",  "February", "March",  "April",     "May",
                                     "June",     "July",     "August", "September", "October",
                                     "November", "December", NULL};
static const char *const DAYS[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                   "Thursday", "Friday", "Saturday", NULL};

typedef struct Piece {
    Element element;
    Text text;
} Piece;

static unsigned char byte_at(Text text, size_t index) {
    return index < text.length ? (unsigned char)text.data[index] : 0;
}

static bool starts_fraction(Text text) {
    return (byte_at(text, 0) == '.' || byte_at(text, 0) == ',') && isdigit(byte_at(text, 1));
}

// Of ".000" or ",999", and 0 for anything else.
static size_t fraction_length(Text layout) {
    unsigned char digit = byte_at(layout, 1);
    size_t length = 1;
    while (starts_fraction(layout) && (digit == '0' || digit == '9') && byte_at(layout, length) == digit) {
        length++;
    }
    return length > 1 && !isdigit(byte_at(layout, length)) ? length : 0;
}

// "Janet" and "Month" are plain words, and "_2006" is a year after an underscore.
static bool element_fits(const Element *element, Text layout) {
    Text spelling = text_of(element->spelling);
    bool is_short_name = (element->field == MONTH_NAME || element->field == DAY_NAME) && spelling.length == 3;
    return text_starts_with(layout, spelling) && !(is_short_name && islower(byte_at(layout, 3))) &&
           !text_starts_with(layout, TEXT("_2006"));
}

static Piece next_piece(Text *layout) {
    size_t length = fraction_length(*layout);
    Element element = {.field = length ? FRACTION : LITERAL};
    for (size_t index = 0; !length && index < COUNT_OF(ELEMENTS); index++) {
        if (element_fits(&ELEMENTS[index], *layout)) {
            element = ELEMENTS[index];
            length = strlen(element.spelling);
        }
    }
    Piece piece = {element, text_slice(*layout, 0, length ? length : 1)};
    *layout = text_from(*layout, piece.text.length);
    return piece;
}

static Text name_for(const Piece *piece, const char *name) {
    return piece->text.length == 3 ? (Text){name, 3} : text_of(name);
}

static void write_offset(Buffer *buffer, Text spelling, long offset) {
    if (spelling.data[0] == 'Z' && !offset) {
        buffer_add_byte(buffer, 'Z');
        return;
    }
    buffer_add_byte(buffer, offset < 0 ? '-' : '+');
    long unit = 3600;
    for (size_t index = 1; index < spelling.length; index += 2, unit /= 60) {
        bool colon = spelling.data[index] == ':';
        buffer_format(buffer, "%s%02ld", colon ? ":" : "", labs(offset) / unit % 60);
        index += colon;
    }
}

// Nines drop the zeros at the end.
static void write_fraction(Buffer *buffer, Text spelling, int64_t nanoseconds) {
    size_t start = buffer->length;
    buffer_format(buffer, "%c%09" PRId64, spelling.data[0], nanoseconds);
    buffer->length = start + (spelling.length < 10 ? spelling.length : 10);
    while (spelling.data[1] == '9' && buffer->length > start &&
           (buffer->data[buffer->length - 1] == '0' || buffer->length == start + 1)) {
        buffer->length--;
    }
}

static void write_number(Buffer *buffer, const Element *element, const struct tm *parts) {
    long year = parts->tm_year + 1900L;
    long numbers[] = {year,
                      labs(year) % 100,
                      parts->tm_mon + 1,
                      parts->tm_mday,
                      parts->tm_yday + 1,
                      parts->tm_hour,
                      (parts->tm_hour + 11) % 12 + 1,
                      parts->tm_min,
                      parts->tm_sec};
    buffer_format(buffer, element->pad == '0' ? "%0*ld" : "%*ld", element->pad ? element->width : 0,
                  numbers[element->field]);
}

static void write_piece(Buffer *buffer, const Piece *piece, const Time *time, const struct tm *parts) {
    switch (piece->element.field) {
    case LITERAL:
        buffer_add(buffer, piece->text);
        break;
    case MONTH_NAME:
        buffer_add(buffer, name_for(piece, MONTHS[parts->tm_mon]));
        break;
    case DAY_NAME:
        buffer_add(buffer, name_for(piece, DAYS[parts->tm_wday]));
        break;
    case HALF_OF_DAY:
        buffer_add(buffer, parts->tm_hour >= 12 ? piece->text
                                                : (text_is(piece->text, "PM") ? TEXT("AM") : TEXT("am")));
        break;
    case ZONE_NAME:
        buffer_add_string(buffer, time->zone);
        if (!time->zone[0]) {
            write_offset(buffer, TEXT("-0700"), time->offset);
        }
        break;
    case OFFSET:
        write_offset(buffer, piece->text, time->offset);
        break;
    case FRACTION:
        write_fraction(buffer, piece->text, time->nanoseconds);
        break;
    default:
        write_number(buffer, &piece->element, parts);
    }
}

void time_write(Buffer *buffer, const Time *time, Text layout) {
    struct tm parts = time_parts(time);
    while (layout.length) {
        Piece piece = next_piece(&layout);
        write_piece(buffer, &piece, time, &parts);
    }
}

typedef struct Reading {
    Text layout;
    Text rest;
    int numbers[NUMBER_COUNT];
    int half_of_day; // 1 before noon, 2 after
    bool has_offset;
    Time time;
} Reading;

static bool take(Reading *reading, Text wanted) {
    bool found = text_starts_with(reading->rest, wanted);
    reading->rest = text_without_prefix(reading->rest, wanted);
    return found;
}

static bool take_digits(Reading *reading, int least, int most, int *number) {
    int count = 0;
    for (*number = 0; count < most && isdigit(byte_at(reading->rest, 0)); count++) {
        *number = *number * 10 + reading->rest.data[0] - '0';
        reading->rest = text_from(reading->rest, 1);
    }
    return count >= least;
}

// Returns the number of bytes taken.
static size_t take_fraction(Reading *reading) {
    size_t length = starts_fraction(reading->rest);
    for (int64_t unit = SECOND / 10; length && isdigit(byte_at(reading->rest, length)); unit /= 10) {
        reading->time.nanoseconds += (reading->rest.data[length++] - '0') * unit;
    }
    reading->rest = text_from(reading->rest, length);
    return length;
}

static bool read_number(Reading *reading, const Element *element) {
    static const int largest[] = {9999, 99, 12, 31, 366, 23, 12, 59, 59};
    int *number = &reading->numbers[element->field];
    for (int spaces = 1; element->pad == ' ' && spaces < element->width; spaces++) {
        take(reading, TEXT(" "));
    }
    bool fixed = element->pad == '0' && element->field != HOUR_OF_24;
    if (!take_digits(reading, fixed ? element->width : 1, element->width, number)) {
        return false;
    }
    if (element->field == SHORT_YEAR) {
        reading->numbers[YEAR] = *number + (*number >= 69 ? 1900 : 2000);
    } else if (element->field == HOUR_OF_12) {
        reading->numbers[HOUR_OF_24] = *number;
    } else if (element->field == SECONDS_OF_MINUTE && !fraction_length(reading->layout)) {
        take_fraction(reading);
    }
    return *number <= largest[element->field];
}

// Its position counted from 1, or 0.
static int read_name(Reading *reading, const Piece *piece, const char *const *names) {
    for (int index = 0; names[index]; index++) {
        Text name = name_for(piece, names[index]);
        if (text_equal_fold(text_slice(reading->rest, 0, name.length), name)) {
            reading->rest = text_from(reading->rest, name.length);
            return index + 1;
        }
    }
    return 0;
}

static bool read_offset(Reading *reading, Text spelling) {
    if (spelling.data[0] == 'Z' && take(reading, TEXT("Z"))) {
        memcpy(reading->time.zone, "UTC", sizeof("UTC"));
        return true;
    }
    long unit = take(reading, TEXT("-")) ? -3600 : (take(reading, TEXT("+")) ? 3600 : 0);
    for (size_t index = 1; index < spelling.length; index += 2, unit /= 60) {
        bool colon = spelling.data[index] == ':';
        int number = 0;
        if (!unit || (colon && !take(reading, TEXT(":"))) || !take_digits(reading, 2, 2, &number) ||
            number > (index == 1 ? 24 : 60)) {
            return false;
        }
        reading->time.offset += number * unit;
        index += colon;
    }
    reading->has_offset = true;
    return true;
}

static bool read_zone_name(Reading *reading) {
    size_t length = 0;
    for (; length < 5 && isupper(byte_at(reading->rest, length)); length++) {
        reading->time.zone[length] = reading->rest.data[length];
    }
    reading->rest = text_from(reading->rest, length);
    return length == 3 || (length > 3 && reading->time.zone[length - 1] == 'T');
}

static Text without_spaces(Text text) {
    while (byte_at(text, 0) == ' ') {
        text = text_from(text, 1);
    }
    return text;
}

static bool read_literal(Reading *reading, Text literal) {
    bool found = take(reading, literal);
    if (literal.data[0] != ' ') {
        return found;
    }
    reading->layout = without_spaces(reading->layout);
    reading->rest = without_spaces(reading->rest);
    return found || !reading->rest.length;
}

static bool read_piece(Reading *reading, const Piece *piece) {
    switch (piece->element.field) {
    case LITERAL:
        return read_literal(reading, piece->text);
    case MONTH_NAME:
        reading->numbers[MONTH] = read_name(reading, piece, MONTHS);
        return reading->numbers[MONTH] != 0;
    case DAY_NAME:
        return read_name(reading, piece, DAYS) != 0;
    case HALF_OF_DAY:
        reading->half_of_day = take(reading, piece->text)
                                   ? 2
                                   : take(reading, text_is(piece->text, "PM") ? TEXT("AM") : TEXT("am"));
        return reading->half_of_day != 0;
    case ZONE_NAME:
        return read_zone_name(reading);
    case OFFSET:
        return read_offset(reading, piece->text);
    case FRACTION:
        return take_fraction(reading) == piece->text.length || piece->text.data[1] == '9';
    default:
        return read_number(reading, &piece->element);
    }
}

// A zone that is the local one at that moment is taken for it.
static Time place_in_zone(const Reading *reading, struct tm parts) {
    Time given = time_from_parts(parts, reading->time);
    Time local = time_from_parts(parts, (Time){.nanoseconds = given.nanoseconds, .is_local = true});
    bool name_fits = !given.zone[0] || strcmp(given.zone, local.zone) == 0;
    return name_fits && (!reading->has_offset || given.offset == local.offset) ? local : given;
}

bool time_read(Text layout, Text text, Time *time) {
    Reading reading = {layout, text, {[MONTH] = 1, [DAY] = 1}};
    while (reading.layout.length) {
        Piece piece = next_piece(&reading.layout);
        if (!read_piece(&reading, &piece)) {
            return false;
        }
    }
    const int *numbers = reading.numbers;
    int hour =
        reading.half_of_day ? numbers[HOUR_OF_24] % 12 + (reading.half_of_day - 1) * 12 : numbers[HOUR_OF_24];
    struct tm parts = {.tm_year = numbers[YEAR] - 1900,
                       .tm_mon = numbers[DAY_OF_YEAR] ? 0 : numbers[MONTH] - 1,
                       .tm_mday = numbers[DAY_OF_YEAR] ? numbers[DAY_OF_YEAR] : numbers[DAY],
                       .tm_hour = hour,
                       .tm_min = numbers[MINUTES],
                       .tm_sec = numbers[SECONDS_OF_MINUTE]};
    struct tm carried = parts;
    timegm(&carried);
    if (reading.rest.length || carried.tm_year != parts.tm_year ||
        (!numbers[DAY_OF_YEAR] && carried.tm_mon != parts.tm_mon)) {
        return false;
    }
    *time = place_in_zone(&reading, parts);
    return true;
}
