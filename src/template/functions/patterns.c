// Sprig's regular expressions.
#include "template/call.h"

#include "base/regex.h"
#include "template/literal.h"

enum {
    // What RE2 holds for each instruction of a program, roughly.
    INSTRUCTION_BYTES = 256
};

// Walks the matches of the first argument in the second.
typedef struct Search {
    TemplateCall *call;
    const Regex *regex;
    Text text;
    Text *groups;
    size_t group_count;
    size_t position;
    size_t end;  // of the last match
    Text before; // between the last two matches
    bool found;
} Search;

static const Regex *compile(TemplateCall *call, bool quiet) {
    TemplateSet *set = call->set;
    size_t known = set->patterns.count;
    Error error;
    const Regex *regex = regex_cached(&set->patterns, call_text(call, 0), &error);
    if (!regex) {
        set->steps += 64;
        return quiet ? NULL : (void *)template_fail(call, "%s", error.message);
    }
    size_t size = regex_size(regex);
    set->memory_elsewhere += set->patterns.count > known ? (size + 16) * INSTRUCTION_BYTES : 0;
    return engine_spend(set, size * call_text(call, 1).length / 1024) ? regex : NULL;
}

static Search start_search(TemplateCall *call, bool with_groups) {
    const Regex *regex = compile(call, false);
    size_t count = regex && with_groups ? regex_group_count(regex) + 1 : 1;
    Text text = {text_data(call_text(call, 1)), call_text(call, 1).length};
    return (Search){call, regex, text, arena_allocate(call->arena, count, sizeof(Text)), count};
}

// An empty match right after another match does not count.
static bool next_match(Search *search) {
    while (search->regex && search->position <= search->text.length && engine_spend(search->call->set, 4) &&
           regex_find(search->regex, search->text, search->position, search->groups, search->group_count)) {
        size_t start = (size_t)(search->groups[0].data - search->text.data);
        size_t end = start + search->groups[0].length;
        Text rest = text_from(search->text, end);
        search->position = end;
        if (start == end && rest.length) {
            rune_next(&rest);
            search->position = search->text.length - rest.length;
        } else if (start == end) {
            search->position++;
        }
        if (!search->found || end > search->end) {
            search->before = text_slice(search->text, search->end, start);
            search->end = end;
            search->found = true;
            return true;
        }
    }
    return false;
}

// The variant says whether a bad pattern is merely no match.
static Value *run_match(TemplateCall *call) {
    const Regex *regex = compile(call, call_variant(call));
    return template_boolean(regex && regex_matches(regex, call_text(call, 1)));
}

static Value *run_find(TemplateCall *call) {
    Search search = start_search(call, false);
    return call_string(call, next_match(&search) ? search.groups[0] : TEXT(""));
}

static Value *run_find_all(TemplateCall *call) {
    Search search = start_search(call, false);
    Value *list = new_list(call->arena, 0, FLAVOR_STRINGS);
    while (list->count != call_integer(call, 2) && next_match(&search)) {
        call_push_string(call, list, search.groups[0]);
    }
    list->flavor |= list->count ? 0 : FLAVOR_NIL;
    return list;
}

static Value *run_split(TemplateCall *call) {
    Search search = start_search(call, false);
    int64_t most = call_integer(call, 2);
    Value *list = new_list(call->arena, 0, FLAVOR_STRINGS | (most ? 0 : FLAVOR_NIL));
    bool ends_empty = !search.text.length && !call_text(call, 0).length;
    while (most && search.text.length && list->count + 1 != most && next_match(&search)) {
        if (search.end) {
            call_push_string(call, list, search.before);
        }
        ends_empty = search.end == search.text.length && !search.groups[0].length;
    }
    if (most && !ends_empty) {
        call_push_string(call, list, text_from(search.text, search.end));
    }
    return list;
}

// Takes NAME or {NAME} from after a dollar sign; the empty Text if neither is there.
static Text take_reference(Text *rest) {
    bool braced = text_starts_with(*rest, TEXT("{"));
    Text inside = text_from(*rest, braced);
    Text after = inside;
    for (Text ahead = after; ahead.length; after = ahead) {
        Rune rune = rune_next(&ahead);
        if (!rune_is_letter(rune) && !rune_is_digit(rune) && rune != '_') {
            break;
        }
    }
    if (after.length == inside.length || (braced && !text_starts_with(after, TEXT("}")))) {
        return (Text){0};
    }
    *rest = text_from(after, braced);
    return text_slice(inside, 0, inside.length - after.length);
}

static Text group_called(const Search *search, Text name) {
    uint64_t number = 0;
    if (literal_unsigned(name, 10, &number) && (name.data[0] != '0' || name.length == 1)) {
        return number < search->group_count ? search->groups[number] : (Text){0};
    }
    number = regex_group_named(search->regex, name);
    return number ? search->groups[number] : (Text){0};
}

static void expand(const Search *search, Text replacement) {
    Buffer *output = call_output(search->call);
    Text before;
    while (text_cut(replacement, TEXT("$"), &before, &replacement) && engine_spend(search->call->set, 1)) {
        Text name = take_reference(&replacement);
        buffer_add(output, before);
        buffer_add(output, name.length ? group_called(search, name) : TEXT("$"));
        replacement = name.length ? replacement : text_without_prefix(replacement, TEXT("$"));
    }
    buffer_add(output, before);
}

// The variant says whether $1 stands for a group.
static Value *run_replace(TemplateCall *call) {
    Text replacement = call_text(call, 2);
    bool expands = call_variant(call) && text_contains(replacement, TEXT("$"));
    Search search = start_search(call, expands);
    while (next_match(&search)) {
        buffer_add(call_output(call), search.before);
        if (expands) {
            expand(&search, replacement);
        } else {
            buffer_add(call_output(call), replacement);
        }
    }
    buffer_add(call_output(call), text_from(search.text, search.end));
    return call_finish(call);
}

static Value *run_quote(TemplateCall *call) {
    return call_string(call, regex_quote(call->arena, call_text(call, 0)));
}

const TemplateFunction sprig_patterns[] = {
    {"regexMatch", "ss", run_match, true},
    {"mustRegexMatch", "ss", run_match, false},
    {"regexFind", "ss", run_find},
    {"mustRegexFind", "ss", run_find},
    {"regexFindAll", "ssi", run_find_all},
    {"mustRegexFindAll", "ssi", run_find_all},
    {"regexSplit", "ssi", run_split},
    {"mustRegexSplit", "ssi", run_split},
    {"regexReplaceAll", "sss", run_replace, true},
    {"mustRegexReplaceAll", "sss", run_replace, true},
    {"regexReplaceAllLiteral", "sss", run_replace, false},
    {"mustRegexReplaceAllLiteral", "sss", run_replace, false},
    {"regexQuoteMeta", "s", run_quote},
    {0},
};
