// YAML reads `1.10`, `0644` and `yes` as numbers and booleans, and Helm prints a million as 1e+06. Each such
// value is swapped for a marker, to see whether a template prints it into a string.
#include "kube/config_data.h"
#include "source/helm/probe/trial.h"
#include "value/yaml_write.h"

#include <ctype.h>
#include <math.h>

// It looks like a number, so toYaml and toJson quote it: where they wrote the value, it kept its type.
#define MARKER "0x7e57ab1e5"
#define SMALLEST_WITH_EXPONENT 1e6

typedef struct Suspect {
    const Leaf *leaf;
    Text printed;
    const char *cause;
} Suspect;

static bool names_a_version(Arena *arena, const Leaf *leaf) {
    Text key = text_lower(arena, leaf->keys.items[leaf->keys.count - 1]);
    return text_ends_with(key, TEXT("version")) || text_ends_with(key, TEXT("tag")) ||
           text_ends_with(key, TEXT("release"));
}

// NULL where the text that comes out means what the user wrote, as 0.5 does for 0.50.
static const char *cause_of(Arena *arena, const Leaf *leaf) {
    const Value *value = leaf->value;
    if (!value_is(value, VALUE_BOOLEAN) && !value_is(value, VALUE_FLOAT)) {
        return NULL;
    }
    Text spelling = text_lower(arena, text_of(value->spelling));
    if (value->kind == VALUE_BOOLEAN) {
        return text_among(spelling, "yes no on off y n") ? "YAML reads that word as true or false" : NULL;
    }
    if (spelling.length > 1 && spelling.data[0] == '0' && isdigit((unsigned char)spelling.data[1])) {
        return "YAML drops its leading zero, and may read it as octal";
    }
    if (text_contains(spelling, TEXT("e")) || !isfinite(value->number)) {
        return NULL;
    }
    if (text_contains(spelling, TEXT("."))) {
        bool looks_like_version =
            names_a_version(arena, leaf) || (value->number > 1 && value->number != floor(value->number));
        return looks_like_version && text_ends_with(spelling, TEXT("0"))
                   ? "YAML reads it as a number and drops its last zero"
                   : NULL;
    }
    return fabs(value->number) >= SMALLEST_WITH_EXPONENT
               ? "Helm prints a number of a million or more with an exponent"
               : NULL;
}

static Text printed_form(Arena *arena, const Value *value) {
    if (value->kind == VALUE_BOOLEAN) {
        return json_text(arena, value);
    }
    Buffer text = {.arena = arena};
    yaml_write_float(&text, value->number);
    return buffer_text(&text);
}

// The string of `plain` that has the printed form where `marked` has the marker.
static const Value *find_string(Arena *arena, const Value *plain, const Value *marked, Text printed) {
    if (value_is(plain, VALUE_STRING) && text_contains(value_text(marked), TEXT(MARKER))) {
        return text_equal(text_replace(arena, marked->text, TEXT(MARKER), printed), plain->text) ? plain
                                                                                                 : NULL;
    }
    const Value *found = NULL;
    for (size_t index = 0; !found && index < value_length(plain); index++) {
        found = find_string(arena, plain->items[index], value_item(marked, index), printed);
    }
    for (size_t index = 0; !found && index < value_member_count(plain); index++) {
        found = find_string(arena, plain->members[index].value, value_get(marked, plain->members[index].key),
                            printed);
    }
    return found;
}

static void report(const Probe *probe, const Suspect *suspect, const Object *object, const Value *string,
                   Findings *findings) {
    const Value *value = suspect->leaf->value;
    Finding *finding = findings_add_about(findings, "yaml-typing", SEVERITY_WARNING, object, string,
                                          "does not get %.*s as it was written: %s",
                                          TEXT_ARG(suspect->leaf->path), suspect->cause);
    // The trial's files are about to be freed, so its nodes serve only for their lines in the templates.
    finding->related = finding->location;
    finding->related_label = TEXT("printed here");
    if (value->file) {
        finding->location = value_location(value);
    } else {
        finding->related = (Location){0};
    }
    bool is_users = leaf_in(suspect->leaf, probe->release->config) != NULL;
    finding_set_fix(finding, "put the value in quotes%s",
                    is_users ? ", or give it with --set-string" : " in the chart's values.yaml");
}

static void follow(Probe *probe, const Release *plain, const Suspect *suspect, Findings *findings) {
    SCRATCH(scratch);
    Value *config = leaf_replaced(scratch, suspect->leaf, probe->release->config,
                                  value_new_string(scratch, TEXT(MARKER)));
    const Release *marked = trial_release(scratch, probe, config);
    for (size_t index = 0; index < plain->objects.count; index++) {
        const Object *object = plain->objects.items[index];
        const Object *twin = release_find(marked, object->id);
        const Value *string =
            twin ? find_string(scratch, object->value, twin->value, suspect->printed) : NULL;
        if (twin && !string && object_is(object, "Secret") &&
            find_string(scratch, config_data(scratch, object->value), config_data(scratch, twin->value),
                        suspect->printed)) {
            string = value_at(object->value, "data");
        }
        if (string) {
            report(probe, suspect, object, string, findings);
            return;
        }
    }
}

typedef struct Search {
    Probe *probe;
    Arena *arena;
    const Release *plain; // rendered when the first suspect is found
    Findings *findings;
} Search;

static void examine(Search *search, const Value *values, const Value *overrides) {
    Probe *probe = search->probe;
    Leaves leaves = leaves_of(search->arena, values);
    for (size_t index = 0; index < leaves.count && trial_allowed(probe); index++) {
        Suspect suspect = {&leaves.items[index], .cause = cause_of(search->arena, &leaves.items[index])};
        if (!suspect.cause || leaf_in(suspect.leaf, overrides)) {
            continue;
        }
        suspect.printed = printed_form(search->arena, suspect.leaf->value);
        search->plain =
            search->plain ? search->plain : trial_release(search->arena, probe, probe->release->config);
        if (search->plain) {
            follow(probe, search->plain, &suspect, search->findings);
        }
    }
}

void probe_retyped_values(Probe *probe, Findings *findings) {
    SCRATCH(scratch);
    Search search = {probe, scratch, NULL, findings};
    examine(&search, probe->release->config, NULL);
    examine(&search, value_at(probe->release->chart, "values"), probe->release->config);
}
