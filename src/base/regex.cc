#include <re2/re2.h>

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <vector>

extern "C" {
#include "base/regex.h"
}

struct Regex : RE2 {
    using RE2::RE2;
};

static re2::StringPiece piece_of(Text text) {
    return {text_data(text), text.length};
}

static void release(void *regex) {
    delete static_cast<Regex *>(regex);
}

const Regex *regex_compile(Arena *arena, Text pattern, Error *error) {
    RE2::Options options;
    options.set_log_errors(false);
    auto *regex = new Regex(piece_of(pattern), options);
    // Go also takes (?<name>...), which RE2 learnt only in 2023.
    if (regex->error_code() == RE2::ErrorBadPerlOp && regex->error_arg() == "(?<") {
        release(regex);
        return regex_compile(arena, text_replace(arena, pattern, text_of("(?<"), text_of("(?P<")), error);
    }
    if (!regex->ok()) {
        error_set(error, "bad regular expression: %s", regex->error().c_str());
        release(regex);
        return nullptr;
    }
    arena_defer(arena, release, regex);
    return regex;
}

const Regex *regex_cached(Table *cache, Text pattern, Error *error) {
    const auto *regex = static_cast<const Regex *>(table_get(cache, pattern));
    if (!regex) {
        regex = regex_compile(cache->arena, pattern, error);
        if (regex) {
            table_put(cache, text_copy(cache->arena, pattern), const_cast<Regex *>(regex));
        }
    }
    return regex;
}

bool regex_matches(const Regex *regex, Text text) {
    return regex->Match(piece_of(text), 0, text.length, RE2::UNANCHORED, nullptr, 0);
}

bool regex_find(const Regex *regex, Text text, size_t start, Text *groups, size_t count) {
    std::vector<re2::StringPiece> found(count);
    if (!regex->Match(piece_of(text), start, text.length, RE2::UNANCHORED, found.data(),
                      static_cast<int>(count))) {
        return false;
    }
    std::transform(found.begin(), found.end(), groups, [](re2::StringPiece piece) {
        return Text{piece.data(), piece.size()};
    });
    return true;
}

size_t regex_group_count(const Regex *regex) {
    return static_cast<size_t>(regex->NumberOfCapturingGroups());
}

size_t regex_group_named(const Regex *regex, Text name) {
    const auto &groups = regex->NamedCapturingGroups();
    auto found = groups.find(std::string(text_data(name), name.length));
    return found == groups.end() ? 0 : static_cast<size_t>(found->second);
}

size_t regex_size(const Regex *regex) {
    return static_cast<size_t>(regex->ProgramSize());
}

// RE2's own QuoteMeta escapes every sign, and Go's only these.
Text regex_quote(Arena *arena, Text text) {
    std::string quoted;
    for (char byte : piece_of(text)) {
        if (byte && strchr("\\.+*?()|[]{}^$", byte)) {
            quoted += '\\';
        }
        quoted += byte;
    }
    return text_copy(arena, Text{quoted.data(), quoted.size()});
}
