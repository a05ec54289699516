#include "base/semver.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    PARTS = 3
};

typedef enum Operator {
    EQUAL,
    NOT_EQUAL,
    GREATER,
    GREATER_OR_EQUAL,
    LESS,
    LESS_OR_EQUAL,
    TILDE,
    CARET,
} Operator;

typedef struct Comparison {
    Operator meaning;
    Semver version;
    int given; // how many numbers stand before a wildcard or the end
} Comparison;

typedef struct Alternative {
    VECTOR(Comparison) comparisons;
    bool names_prerelease;
} Alternative;

struct SemverConstraint {
    VECTOR(Alternative) alternatives;
};

static bool take(Text *rest, const char *prefix) {
    size_t before = rest->length;
    *rest = text_without_prefix(*rest, text_of(prefix));
    return rest->length < before;
}

static Text take_while(Text *rest, int (*accepts)(int byte)) {
    size_t length = 0;
    while (length < rest->length && accepts((unsigned char)rest->data[length])) {
        length++;
    }
    Text taken = text_slice(*rest, 0, length);
    *rest = text_from(*rest, length);
    return taken;
}

static int is_label_byte(int byte) {
    return isalnum(byte) || byte == '-' || byte == '.';
}

static int is_pattern_byte(int byte) {
    return isdigit(byte) || byte == 'x' || byte == 'X' || byte == '*';
}

static bool is_digits(Text text) {
    return take_while(&text, isdigit).length && !text.length;
}

static bool read_number(Text digits, uint64_t *number) {
    *number = 0;
    for (size_t index = 0; index < digits.length; index++) {
        if (!isdigit((unsigned char)digits.data[index]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digits.data[index] - '0', number)) {
            return false;
        }
    }
    return digits.length > 0;
}

static bool has_leading_zero(Text part) {
    return part.length > 1 && part.data[0] == '0' && is_digits(part);
}

// The dotted label after a `-` or `+`, if that sign comes next.
static bool take_label(Text *rest, const char *sign, Text *label) {
    if (!take(rest, sign)) {
        return true;
    }
    *label = take_while(rest, is_label_byte);
    Text parts = *label;
    Text part;
    while (text_next(&parts, '.', &part)) {
        if (!part.length || (*sign == '-' && has_leading_zero(part))) {
            return false;
        }
    }
    return label->length && !text_ends_with(*label, TEXT("."));
}

// A version in which a number may be a wildcard; the numbers from there on are 0.
static bool take_pattern(Text *rest, Semver *version, int *given, bool *wild) {
    uint64_t *numbers[PARTS] = {&version->major, &version->minor, &version->patch};
    *version = (Semver){.original = *rest};
    *given = 0;
    *wild = false;
    take(rest, "v");
    for (int index = 0; index < PARTS && (index == 0 || take(rest, ".")); index++) {
        Text part = take_while(rest, is_pattern_byte);
        *wild = *wild || (part.length == 1 && !is_digits(part));
        if (!part.length || (!*wild && !read_number(part, numbers[index]))) {
            return false;
        }
        *given += !*wild;
    }
    return take_label(rest, "-", &version->prerelease) && take_label(rest, "+", &version->metadata);
}

bool semver_parse(Text text, Semver *version) {
    Semver parsed;
    int given = 0;
    bool wild = false;
    if (!take_pattern(&text, &parsed, &given, &wild) || wild || text.length) {
        return false;
    }
    *version = parsed;
    return true;
}

bool semver_parse_strict(Text text, Semver *version) {
    SCRATCH(scratch);
    Semver parsed;
    return semver_parse(text, &parsed) && text_equal(semver_format(scratch, &parsed), text) &&
           semver_parse(text, version);
}

static int compare_numbers(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

// Numbers come before words.
static int compare_identifiers(Text left, Text right) {
    uint64_t left_number = 0;
    uint64_t right_number = 0;
    bool left_numeric = read_number(left, &left_number);
    bool right_numeric = read_number(right, &right_number);
    if (left_numeric != right_numeric) {
        return left_numeric ? -1 : 1;
    }
    int order = text_compare(left, right);
    return left_numeric ? compare_numbers(left_number, right_number) : (order > 0) - (order < 0);
}

static int compare_prereleases(Text left, Text right) {
    if (!left.length || !right.length) {
        return !left.length - !right.length;
    }
    while (left.length && right.length) {
        Text left_part;
        Text right_part;
        text_next(&left, '.', &left_part);
        text_next(&right, '.', &right_part);
        int order = compare_identifiers(left_part, right_part);
        if (order) {
            return order;
        }
    }
    return compare_numbers(left.length, right.length);
}

// By the first `count` numbers alone.
static int compare_prefixes(const Semver *left, const Semver *right, int count) {
    int orders[PARTS] = {compare_numbers(left->major, right->major),
                         compare_numbers(left->minor, right->minor),
                         compare_numbers(left->patch, right->patch)};
    for (int index = 0; index < count && index < PARTS; index++) {
        if (orders[index]) {
            return orders[index];
        }
    }
    return 0;
}

int semver_compare(const Semver *left, const Semver *right) {
    int order = compare_prefixes(left, right, PARTS);
    return order ? order : compare_prereleases(left->prerelease, right->prerelease);
}

Text semver_format(Arena *arena, const Semver *version) {
    return text_format(arena, "%" PRIu64 ".%" PRIu64 ".%" PRIu64 "%s%.*s%s%.*s", version->major,
                       version->minor, version->patch, version->prerelease.length ? "-" : "",
                       TEXT_ARG(version->prerelease), version->metadata.length ? "+" : "",
                       TEXT_ARG(version->metadata));
}

static Operator take_operator(Text *rest) {
    static const struct {
        const char *sign;
        Operator meaning;
    } signs[] = {{"!=", NOT_EQUAL},
                 {">=", GREATER_OR_EQUAL},
                 {"=>", GREATER_OR_EQUAL},
                 {"<=", LESS_OR_EQUAL},
                 {"=<", LESS_OR_EQUAL},
                 {"~>", TILDE},
                 {">", GREATER},
                 {"<", LESS},
                 {"~", TILDE},
                 {"^", CARET},
                 {"=", EQUAL}};
    for (size_t index = 0; index < COUNT_OF(signs); index++) {
        if (take(rest, signs[index].sign)) {
            return signs[index].meaning;
        }
    }
    return EQUAL;
}

static bool take_comparison(Arena *arena, Text *rest, Operator meaning, Alternative *alternative) {
    Comparison comparison = {meaning};
    bool wild = false;
    take_while(rest, isspace);
    if (!take_pattern(rest, &comparison.version, &comparison.given, &wild)) {
        return false;
    }
    alternative->names_prerelease |= comparison.version.prerelease.length > 0;
    VECTOR_PUSH(arena, &alternative->comparisons, comparison);
    return true;
}

// One comparison, or a range "A - B", which stands for two.
static bool take_term(Arena *arena, Text *rest, Alternative *alternative) {
    size_t before = rest->length;
    Operator meaning = take_operator(rest);
    bool bare = rest->length == before;
    if (!take_comparison(arena, rest, meaning, alternative)) {
        return false;
    }
    Text ahead = *rest;
    if (!bare || !take_while(&ahead, isspace).length || !take(&ahead, "-") ||
        !take_while(&ahead, isspace).length) {
        return true;
    }
    *rest = ahead;
    alternative->comparisons.items[alternative->comparisons.count - 1].meaning = GREATER_OR_EQUAL;
    return take_comparison(arena, rest, LESS_OR_EQUAL, alternative);
}

static bool parse_alternative(Arena *arena, Text rest, Alternative *alternative) {
    rest = text_trim(rest);
    while (take_term(arena, &rest, alternative)) {
        if (!rest.length) {
            return true;
        }
        bool spaced = take_while(&rest, isspace).length > 0;
        if (!take(&rest, ",") && !spaced) {
            return false;
        }
        take_while(&rest, isspace);
    }
    return false;
}

const SemverConstraint *semver_constraint_parse(Arena *arena, Text text, Error *error) {
    SemverConstraint *constraint = ARENA_NEW(arena, SemverConstraint);
    Text rest = text;
    for (bool more = true; more;) {
        Text part;
        Alternative alternative = {0};
        more = text_cut(rest, TEXT("||"), &part, &rest);
        if (!parse_alternative(arena, part, &alternative)) {
            error_set(error, "\"%.*s\" is not a version constraint", TEXT_ARG(text));
            return NULL;
        }
        VECTOR_PUSH(arena, &constraint->alternatives, alternative);
    }
    return constraint;
}

static bool within_tilde(const Semver *version, const Comparison *comparison) {
    const Semver *base = &comparison->version;
    bool anything = comparison->given % PARTS == 0 && !base->major && !base->minor && !base->patch;
    return anything || compare_prefixes(version, base, comparison->given == 1 ? 1 : 2) == 0;
}

// The numbers up to the first that is not zero must stay.
static bool within_caret(const Semver *version, const Comparison *comparison) {
    const Semver *base = &comparison->version;
    int fixed = base->minor || comparison->given == 2 ? 2 : PARTS;
    return compare_prefixes(version, base, base->major || comparison->given == 1 ? 1 : fixed) == 0;
}

static bool holds(const Semver *version, const Comparison *comparison) {
    const Semver *base = &comparison->version;
    int given = comparison->given;
    int order = semver_compare(version, base);
    // "1.2" stands for every 1.2.x, where a bare wildcard is mostly just 0.0.0.
    int loose_order = given % PARTS ? compare_prefixes(version, base, given) : order;
    switch (comparison->meaning) {
    case NOT_EQUAL:
        return loose_order || (given == 2 && compare_prereleases(version->prerelease, base->prerelease));
    case GREATER:
        return loose_order > 0;
    case GREATER_OR_EQUAL:
        return order >= 0;
    case LESS:
        return order < 0;
    case LESS_OR_EQUAL:
        return (given ? loose_order : compare_prefixes(version, base, 2)) <= 0;
    case CARET:
        return order >= 0 && within_caret(version, comparison);
    case TILDE:
        return order >= 0 && within_tilde(version, comparison);
    default:
        return given == PARTS ? order == 0 : order >= 0 && within_tilde(version, comparison);
    }
}

bool semver_satisfies(const Semver *version, const SemverConstraint *constraint) {
    for (size_t index = 0; index < constraint->alternatives.count; index++) {
        const Alternative *alternative = &constraint->alternatives.items[index];
        bool passes = !version->prerelease.length || alternative->names_prerelease;
        for (size_t position = 0; passes && position < alternative->comparisons.count; position++) {
            passes = holds(version, &alternative->comparisons.items[position]);
        }
        if (passes) {
            return true;
        }
    }
    return false;
}
