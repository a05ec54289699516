// The items of a Config. Each is worked out when it is first asked for, so that it may use any other.
#include "source/kots/application.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/regex.h"
#include "value/path.h"

enum {
    MOST_WAITING = 100
};

typedef enum Progress {
    UNTOUCHED,
    UNDER_WAY,
    DONE,
} Progress;

typedef struct Item {
    Text name;
    const Value *spec;
    const Value *group;
    const Value *fallback; // the template of its default
    Progress progress;
    Option option;
    bool failed; // its own template, or one that it uses
} Item;

Values kots_items(const Application *application) {
    return value_select(application->arena, kots_find(&application->fixed, "kots.io", "Config"),
                        "spec.groups[*].items[*]");
}

static Text place_of(const Application *application, const Item *item) {
    return text_format(application->arena, "item %.*s", TEXT_ARG(item->name));
}

static Text render(Application *application, Item *item, const Value *field) {
    size_t before = application->findings->count;
    Text text = kots_render_setting(application, place_of(application, item), field);
    for (size_t index = before; index < application->findings->count; index++) {
        item->failed |= application->findings->items[index]->severity == SEVERITY_ERROR;
    }
    return text;
}

static bool has_type(const Item *item, const char *types) {
    return text_among(text_or(value_text_at(item->spec, "type"), TEXT("text")), types);
}

static bool is_editable(const Item *item) {
    return !value_true_at(item->spec, "readonly") &&
           has_type(item, "text textarea password file bool select select_one select_many radio dropdown");
}

static bool holds(Application *application, const Item *item, const Value *condition) {
    bool truth = true;
    Text answer = kots_render_field(application, place_of(application, item), condition);
    kots_boolean(value_new_string(application->arena, answer), &truth);
    return truth;
}

// Whether a user would be shown it.
static bool is_shown(Application *application, const Item *item) {
    return !value_true_at(item->spec, "hidden") && holds(application, item, value_at(item->group, "when")) &&
           holds(application, item, value_at(item->spec, "when"));
}

static Value *stored(const Application *application, Text name) {
    return value_get(value_at(application->state, "values"), name);
}

static void store(Application *application, const Item *item, Text value) {
    Arena *arena = application->arena;
    Value *entry = value_new_map(arena);
    value_set_text(arena, entry, "value", value);
    if (item->option.filename.length) {
        value_set_text(arena, entry, "filename", item->option.filename);
    }
    if (!text_equal(item->name, value_text_at(item->spec, "name"))) {
        value_set_text(arena, entry, "repeatableItem", value_text_at(item->spec, "name"));
    }
    value_put(arena, value_ensure_map(arena, application->state, "values"), item->name, entry);
}

static bool has_repeats(const Application *application, const Item *item) {
    const Value *values = value_at(application->state, "values");
    for (size_t index = 0; value_true_at(item->spec, "repeatable") && index < value_member_count(values);
         index++) {
        if (text_equal(value_text_at(values->members[index].value, "repeatableItem"), item->name)) {
            return true;
        }
    }
    return false;
}

static Text answer_for(Application *application, Item *item) {
    Arena *arena = application->arena;
    Text title = value_text_at(item->spec, "title");
    const char *hint =
        has_type(item, "file") ? ", the path of a file" : (has_type(item, "bool") ? ", 1 or 0" : "");
    Text question = text_format(arena, "%.*s (%.*s%s)", TEXT_ARG(text_or(title, item->name)),
                                TEXT_ARG(title.length ? item->name : TEXT("required")), hint);
    Text answer = application->request->kots->ask(arena, question, has_type(item, "password"));
    if (!answer.length || !has_type(item, "file")) {
        return answer;
    }
    Text content = {0};
    Error error;
    if (!file_read(arena, answer, &content, &error)) {
        kots_fault(application, "required-setting", item->spec, "%s", error.message);
        item->failed = true;
    }
    item->option.filename = path_name(answer);
    return base64_encode(arena, content);
}

static void require(Application *application, Item *item) {
    const KotsOptions *options = application->request->kots;
    if (options && options->ask && is_editable(item) && !application->head->incomplete &&
        !value_true_at(item->spec, "repeatable")) {
        item->option.value = answer_for(application, item);
        store(application, item, item->option.value);
    }
    if (item->option.value.length || item->failed) {
        return;
    }
    Text title = value_text_at(item->spec, "title");
    Finding *finding = kots_fault(application, "required-setting", value_at(item->spec, "name"),
                                  "the setting %.*s is required%s%.*s", TEXT_ARG(item->name),
                                  title.length ? ": " : "", TEXT_ARG(title));
    finding->field = item->name;
    finding_set_fix(
        finding, "give it in a ConfigValues file, as spec.values.%.*s.value%s, and add --config-values FILE",
        TEXT_ARG(item->name), has_type(item, "file") ? " in base64" : "");
}

// As in KOTS, a `value` is rendered once and then kept, and a `default` follows the release.
static void resolve(Application *application, Item *item) {
    const Value *entry = is_editable(item) ? stored(application, item->name) : NULL;
    Text value = value_text_at(entry, "value");
    item->progress = UNDER_WAY;
    item->option = (Option){true, .filename = value_text_at(entry, "filename")};
    application->resolving++;
    // Rendered also where it is not needed, so that what it generates stays in the record.
    bool is_repeat = !text_equal(item->name, value_text_at(item->spec, "name"));
    Text own = is_repeat ? (Text){0} : render(application, item, value_at(item->spec, "value"));
    if (!value.length && !is_repeat) {
        value = own;
        item->option.filename =
            text_or(item->option.filename, render(application, item, value_at(item->spec, "filename")));
        if (value.length && is_editable(item)) {
            store(application, item, value);
        }
    }
    item->option.value = value.length ? value : render(application, item, item->fallback);
    item->progress = DONE;
    if (!item->option.value.length && value_true_at(item->spec, "required") &&
        !has_repeats(application, item) && is_shown(application, item)) {
        require(application, item);
    }
    application->resolving--;
}

Option kots_option(Application *application, Text name) {
    Item *item = table_get(&application->items, name);
    if (!item) {
        const Value *entry = stored(application, name);
        return (Option){entry != NULL, value_text_at(entry, "value"), value_text_at(entry, "filename")};
    }
    if (item->progress == UNDER_WAY ||
        (item->progress == UNTOUCHED && application->resolving > MOST_WAITING)) {
        kots_fault(application, "syntax", value_at(item->spec, "name"),
                   "the config item %.*s depends on itself, or on a chain of more than %d others",
                   TEXT_ARG(name), MOST_WAITING);
    } else if (item->progress == UNTOUCHED) {
        resolve(application, item);
    }
    return item->option;
}

static void refuse(Application *application, const Item *item, const char *rule, Text reason) {
    const Value *entry = stored(application, item->name);
    Finding *finding =
        findings_add(application->findings, rule, SEVERITY_ERROR, "the setting %.*s is not valid: %.*s",
                     TEXT_ARG(item->name), TEXT_ARG(reason));
    finding->field = item->name;
    finding->location = value_location(value_location(entry).line ? entry : item->spec);
    finding_set_fix(finding, "give it another value with --config-values FILE");
}

static void validate(Application *application, const Item *item) {
    const Value *rule = value_at(item->spec, "validation.regex");
    Text value = item->option.value;
    if (!value.length || !is_editable(item) || !is_shown(application, item)) {
        return;
    }
    Error error;
    const Regex *regex =
        rule ? regex_compile(application->arena, value_text_at(rule, "pattern"), &error) : NULL;
    bool given = value_text_at(stored(application, item->name), "value").length;
    if (rule && !regex) {
        kots_fault(application, "syntax", value_at(rule, "pattern"), "%s", error.message);
    } else if (has_type(item, "file") && !base64_decode(application->arena, value, &value) && given) {
        refuse(application, item, "values-type",
               TEXT("a file's value is its content in base64; dataPlaintext takes it as it is"));
    } else if (regex && has_type(item, "text textarea password file") && !regex_matches(regex, value)) {
        refuse(
            application, item, "required-setting",
            text_or(value_text_at(rule, "message"), text_format(application->arena, "it must match %.*s",
                                                                TEXT_ARG(value_text_at(rule, "pattern")))));
    }
}

static Item *add_item(Application *application, Item item) {
    Item *kept = ARENA_NEW(application->arena, Item);
    *kept = item;
    table_put(&application->items, item.name, kept);
    return kept;
}

// Each value of a repeatable item is an item of its own; the release may bring some.
static void add_repeats(Application *application, const Item *item) {
    Values own = value_select(application->arena, item->spec, "valuesByGroup.*");
    for (size_t group = 0; group < own.count; group++) {
        for (size_t index = 0; index < value_member_count(own.items[group]); index++) {
            Member member = own.items[group]->members[index];
            const Item *repeat =
                add_item(application, (Item){member.key, item->spec, item->group, member.value});
            store(application, repeat, value_text_at(stored(application, member.key), "value"));
        }
    }
    const Value *values = value_at(application->state, "values");
    for (size_t index = 0; index < value_member_count(values); index++) {
        Member member = values->members[index];
        if (text_equal(value_text_at(member.value, "repeatableItem"), item->name) &&
            !table_get(&application->items, member.key)) {
            add_item(application, (Item){member.key, item->spec, item->group});
        }
    }
}

static void add_items(Application *application) {
    const Value *groups = value_at(kots_find(&application->fixed, "kots.io", "Config"), "spec.groups");
    for (size_t group = 0; group < value_length(groups); group++) {
        const Value *specs = value_at(groups->items[group], "items");
        for (size_t index = 0; index < value_length(specs); index++) {
            const Value *spec = specs->items[index];
            const Item *item = add_item(application, (Item){value_text_at(spec, "name"), spec,
                                                            groups->items[group], value_at(spec, "default")});
            if (value_true_at(spec, "repeatable")) {
                add_repeats(application, item);
            }
        }
    }
}

static bool makes_certificate(const Item *item) {
    return text_contains(value_text_at(item->spec, "value"), TEXT("TLSCert")) ||
           text_contains(value_text(item->fallback), TEXT("TLSCert"));
}

void kots_resolve_config(Application *application) {
    add_items(application);
    const Table *items = &application->items;
    // `TLSKey NAME` gives the key of a certificate that is already made.
    for (size_t index = 0; index < items->count; index++) {
        if (makes_certificate(items->entries[index].value)) {
            kots_option(application, items->entries[index].key);
        }
    }
    for (size_t index = 0; index < items->count; index++) {
        Item *item = items->entries[index].value;
        Text value = kots_option(application, item->name).value;
        validate(application, item);
        // A default such as "admin" is no secret, and hiding that word would garble every message.
        if (has_type(item, "password") && !text_equal(value, value_text(item->fallback))) {
            kots_hide(application, value);
        }
    }
}
