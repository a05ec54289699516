#include "kube/names.h"

enum {
    LONGEST_PORT_NAME = 15,
    LONGEST_LABEL = 63,
    LONGEST_SUBDOMAIN = 253
};

static bool is_letter(char byte, bool capitals) {
    return (byte >= 'a' && byte <= 'z') || (capitals && byte >= 'A' && byte <= 'Z');
}

static bool is_alphanumeric(char byte, bool capitals) {
    return is_letter(byte, capitals) || (byte >= '0' && byte <= '9');
}

static bool consists_of(Text text, bool capitals, const char *marks) {
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (!is_alphanumeric(byte, capitals) && (!byte || !strchr(marks, byte))) {
            return false;
        }
    }
    return text.length > 0;
}

// The marks may not stand at either end.
static bool is_word(Text text, bool capitals, const char *marks) {
    return consists_of(text, capitals, marks) && is_alphanumeric(text.data[0], capitals) &&
           is_alphanumeric(text.data[text.length - 1], capitals);
}

const char *name_label_problem(Text name) {
    if (name.length > LONGEST_LABEL) {
        return "must be at most 63 characters long";
    }
    return is_word(name, false, "-") ? NULL
                                     : "must be lower-case letters and digits, with - only between them";
}

const char *name_subdomain_problem(Text name) {
    if (name.length > LONGEST_SUBDOMAIN) {
        return "must be at most 253 characters long";
    }
    bool valid = is_word(name, false, "-.");
    Text part;
    while (valid && text_next(&name, '.', &part)) {
        valid = is_word(part, false, "-");
    }
    return valid ? NULL : "must be lower-case letters and digits, with - and . only between them";
}

const char *name_segment_problem(Text name) {
    bool valid =
        !text_among(name, ". ..") && !text_contains(name, TEXT("/")) && !text_contains(name, TEXT("%"));
    return valid ? NULL : "must not be . or .., or contain / or %";
}

const char *name_port_problem(Text name) {
    if (name.length > LONGEST_PORT_NAME) {
        return "must be at most 15 characters long";
    }
    bool has_letter = false;
    for (size_t index = 0; index < name.length; index++) {
        has_letter = has_letter || is_letter(name.data[index], true);
    }
    if (!has_letter) {
        return "must contain a letter, since a string here is a port's name (a number takes no quotes)";
    }
    return text_contains(name, TEXT("--")) ? "must not contain --" : name_label_problem(name);
}

const char *name_label_value_problem(Text value) {
    if (value.length > LONGEST_LABEL) {
        return "must be at most 63 characters long";
    }
    bool valid = !value.length || is_word(value, true, "-_.");
    return valid ? NULL : "must be letters and digits, with -, _ and . only between them";
}

const char *name_key_problem(Text key) {
    Text prefix;
    Text name;
    if (!text_cut(key, TEXT("/"), &prefix, &name)) {
        name = key;
    } else if (name_subdomain_problem(prefix)) {
        return "must have a lower-case domain name before the / in its key";
    }
    bool valid = name.length && !name_label_value_problem(name);
    return valid ? NULL
                 : "must have a key of at most 63 letters and digits, with -, _ and . only between them";
}

const char *name_data_key_problem(Text key) {
    bool valid = key.length <= LONGEST_SUBDOMAIN && consists_of(key, true, "-_.") && !text_is(key, ".") &&
                 !text_starts_with(key, TEXT(".."));
    return valid ? NULL : "must have a key of at most 253 letters, digits, -, _ and .";
}

// Servers differ on the fine points, such as leading zeros, so this refuses only what none takes.
const char *name_address_problem(Text address) {
    bool plausible =
        consists_of(address, true, ".:") &&
        (text_contains(address, TEXT(":")) ||
         (text_contains(address, TEXT(".")) && !is_letter(address.data[address.length - 1], true)));
    return plausible ? NULL : "must be an IP address";
}

const char *name_range_problem(Text range) {
    Text address;
    Text length;
    int64_t bits = 0;
    bool valid = text_cut(text_trim(range), TEXT("/"), &address, &length) && text_to_integer(length, &bits) &&
                 !name_address_problem(address);
    return valid ? NULL : "must be a range of addresses, such as 10.0.0.0/8";
}

// A step, which follows a slash, may have any size.
static bool is_within(Text field, int64_t least, int64_t most) {
    Text item;
    while (text_next(&field, ',', &item)) {
        Text ends = text_slice(item, 0, text_find(item, TEXT("/")));
        Text end;
        int64_t number = 0;
        while (text_next(&ends, '-', &end)) {
            if (text_to_integer(end, &number) && (number < least || number > most)) {
                return false;
            }
        }
    }
    return true;
}

const char *name_schedule_problem(Text schedule) {
    static const struct {
        int least;
        int most;
        const char *problem;
    } FIELDS[] = {{0, 59, "must have minutes from 0 to 59"},
                  {0, 23, "must have hours from 0 to 23"},
                  {1, 31, "must have days from 1 to 31"},
                  {1, 12, "must have months from 1 to 12"},
                  {0, 6, "must have weekdays from 0, for Sunday, to 6"}};
    if (text_contains(schedule, TEXT("@")) || text_contains(schedule, TEXT("TZ=")) ||
        text_contains(schedule, TEXT("\t"))) {
        return NULL;
    }
    const char *problem = NULL;
    size_t count = 0;
    Text field;
    for (schedule = text_trim(schedule); text_next(&schedule, ' ', &field); count += field.length != 0) {
        if (count < COUNT_OF(FIELDS) && !is_within(field, FIELDS[count].least, FIELDS[count].most)) {
            problem = FIELDS[count].problem;
        }
    }
    return count == COUNT_OF(FIELDS) ? problem
                                     : "must have five fields: minute, hour, day, month and weekday";
}
