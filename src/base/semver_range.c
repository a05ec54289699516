#include "base/semver_range.h"

// One version, or with a wildcard all from `first` up to but not including `after`.
typedef struct Span {
    Semver first;
    Semver after;
    bool is_wild;
} Span;

static bool parse_span(Text text, Span *span) {
    Text stem = text_without_suffix(text_without_suffix(text, TEXT(".x")), TEXT(".x"));
    span->is_wild = stem.length < text.length;
    if (!span->is_wild) {
        return semver_parse_strict(text, &span->first);
    }
    if (!semver_parse(stem, &span->first)) {
        return false;
    }
    // "1.x.x" is read as "1.0.x".
    bool spans_major = stem.length + 2 == text.length && !text_contains(stem, TEXT("."));
    span->after = spans_major ? (Semver){.major = span->first.major + 1}
                              : (Semver){.major = span->first.major, .minor = span->first.minor + 1};
    return true;
}

static int compare_with_span(const Semver *version, const Span *span) {
    int order = semver_compare(version, &span->first);
    if (!span->is_wild || order < 0) {
        return order;
    }
    return semver_compare(version, &span->after) < 0 ? 0 : 1;
}

static RangeAnswer test_comparison(Text sign, Text text, const Semver *version) {
    Span span;
    if ((sign.length && !text_among(sign, "= == ! != < <= > >=")) || !parse_span(text, &span)) {
        return RANGE_INVALID;
    }
    int order = compare_with_span(version, &span);
    bool holds = !sign.length || text_among(sign, "= == <= >=");
    if (order != 0) {
        holds = text_among(sign, order < 0 ? "! != < <=" : "! != > >=");
    }
    return holds ? RANGE_INCLUDES : RANGE_EXCLUDES;
}

static RangeAnswer test_all(Text comparisons, const Semver *version) {
    Text rest = text_trim(comparisons);
    RangeAnswer answer = rest.length ? RANGE_INCLUDES : RANGE_INVALID;
    while (rest.length) {
        size_t length = 0;
        while (length < rest.length && text_contains(TEXT("<>=!"), text_slice(rest, length, length + 1))) {
            length++;
        }
        Text sign = text_slice(rest, 0, length);
        Text operand;
        text_cut(text_trim(text_from(rest, length)), TEXT(" "), &operand, &rest);
        rest = text_trim(rest);
        RangeAnswer one = test_comparison(sign, operand, version);
        answer = one < answer ? one : answer;
    }
    return answer;
}

RangeAnswer semver_range_test(Text range, const Semver *version) {
    RangeAnswer answer = RANGE_EXCLUDES;
    bool more = true;
    while (more) {
        Text alternative;
        more = text_cut(range, TEXT(" || "), &alternative, &range);
        RangeAnswer one = test_all(alternative, version);
        if (one == RANGE_INVALID) {
            return one;
        }
        answer = one > answer ? one : answer;
    }
    return answer;
}
