// What a site chooses once, and the head remembers: which components are on, and the mirrors.
#include "source/platform/assembly.h"

#include "base/file.h"
#include "kube/mirror.h"
#include "kube/platform.h"
#include "source/helm/coalesce.h"

static Value *recall(const Assembly *assembly, const char *key) {
    const Release *previous = assembly->request->previous;
    const Value *kept = previous ? value_at(previous->remembered, key) : NULL;
    return value_is(kept, VALUE_MAP) ? value_copy(assembly->arena, kept) : value_new_map(assembly->arena);
}

static void remember(const Assembly *assembly, const char *key, Value *map) {
    if (map->count) {
        value_set(assembly->arena, assembly->head->remembered, key, map);
    }
}

static bool add_choices(const Assembly *assembly, Value *choices, bool on) {
    const Texts *names = on ? &assembly->options->with : &assembly->options->without;
    for (size_t index = 0; index < names->count; index++) {
        Text name = names->items[index];
        if (!assembly->request->is_earlier &&
            !components_check_name(assembly, on ? "--with" : "--without", name)) {
            return false;
        }
        if (on && texts_contain(&assembly->options->without, name)) {
            return error_set(assembly->error, "%.*s is named by both --with and --without", TEXT_ARG(name));
        }
        value_put(assembly->arena, choices, name, value_new_boolean(assembly->arena, on));
    }
    return true;
}

static bool is_on_in(const Value *fields) {
    return !value_at(fields, "enabled") || value_true_at(fields, "enabled");
}

static void decide(Assembly *assembly, Component *component, const Value *choice) {
    const Value *written = value_get(value_at(assembly->written, "components"), component->name);
    component->enabled = choice ? value_true_at(choice, "") : is_on_in(component->fields);
    if (component->enabled || value_true_at(component->fields, "optional") || !written ||
        !is_on_in(written) || assembly->request->is_earlier) {
        return;
    }
    Finding *finding =
        assembly_fault(assembly, "required-setting", written,
                       "%.*s is not optional, so it cannot be turned off", TEXT_ARG(component->name));
    finding_set_fix(finding, "turn it on with --with %.*s, or mark it `optional: true`",
                    TEXT_ARG(component->name));
}

static Text left_out_path(const Assembly *assembly) {
    return text_format(assembly->arena, "%.*s.left-out", TEXT_ARG(assembly->file));
}

static void note_left_out(const Assembly *assembly) {
    Cargo *cargo = assembly->request->cargo;
    Texts names = {0};
    for (size_t index = 0; index < assembly->components.count; index++) {
        const Component *component = assembly->components.items[index];
        if (!component->enabled) {
            VECTOR_PUSH(assembly->arena, &names, component->name);
            VECTOR_PUSH(cargo->arena, &cargo->left_out, component->name);
        }
    }
    if (names.count) {
        cargo_add_file(cargo, left_out_path(assembly), text_join(assembly->arena, &names, TEXT(" ")));
    }
}

// What a pack does not carry stays off, unless the site has it or asks for it.
static void heed_left_out(Assembly *assembly, const Value *choices) {
    Text names = {0};
    Error ignored; // most packs leave nothing out
    file_read(assembly->arena, left_out_path(assembly), &names, &ignored);
    for (Text name; text_next(&names, ' ', &name);) {
        Component *component = table_get(&assembly->by_name, name);
        if (!component || !component->enabled) {
            continue;
        }
        component->enabled = false;
        if (value_get(choices, name) ||
            value_true_at(platform_component(assembly->previous, name), "enabled")) {
            finding_set_fix(assembly_fault(assembly, "dangling-reference", component->fields,
                                           "%.*s is on at this site, but was left out of the pack",
                                           TEXT_ARG(name)),
                            "make the pack with --with %.*s, or remove the component with --without %.*s",
                            TEXT_ARG(name), TEXT_ARG(name));
        } else {
            findings_add(assembly->findings, "new-component", SEVERITY_NOTE,
                         "%.*s was left out of the pack, so it stays off", TEXT_ARG(name));
        }
    }
}

static void check_needs(Assembly *assembly, const Component *component) {
    for (size_t index = 0; component->enabled && index < component->needs.count; index++) {
        const Component *needed = component->needs.items[index];
        if (!needed->enabled) {
            Finding *finding = assembly_fault(
                assembly, "dangling-reference", value_at(component->fields, "needs"),
                "%.*s needs %.*s, which is turned off", TEXT_ARG(component->name), TEXT_ARG(needed->name));
            finding_set_fix(finding, "keep it with --with %.*s, or turn both off with --without %.*s",
                            TEXT_ARG(needed->name), TEXT_ARG(component->name));
        }
    }
}

// An empty target takes a rule away, so it is remembered for as long as the file has that rule.
static void choose_mirrors(Assembly *assembly) {
    Arena *arena = assembly->arena;
    const Value *written = value_at(assembly->definition, "mirrors");
    assembly->mirrors = value_new_map(arena);
    for (size_t index = 0; index < value_member_count(written); index++) {
        Member rule = written->members[index];
        Error error;
        if (!mirrors_add(arena, assembly->mirrors,
                         text_format(arena, "%.*s=%.*s", TEXT_ARG(rule.key), TEXT_ARG(rule.value->text)),
                         &error)) {
            assembly_fault(assembly, "schema", rule.value, "%s", error.message);
        }
    }
    Value *chosen = coalesce_overlay(arena, recall(assembly, "mirrors"), assembly->request->mirrors);
    for (size_t count = chosen->count; count; count--) {
        Member rule = chosen->members[count - 1];
        if (!value_text(rule.value).length && !value_get(assembly->mirrors, rule.key)) {
            value_remove(chosen, rule.key);
        }
    }
    remember(assembly, "mirrors", chosen);
    assembly->mirrors = coalesce_overlay(arena, assembly->mirrors, chosen);
}

bool choices_make(Assembly *assembly) {
    Value *choices = recall(assembly, "components");
    // What is turned on now may not have been before, and is then new to the site.
    if (!add_choices(assembly, choices, false) ||
        (!assembly->request->is_earlier && !add_choices(assembly, choices, true))) {
        return false;
    }
    remember(assembly, "components", choices);
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        decide(assembly, component, value_get(choices, component->name));
    }
    if (cargo_is_packing(assembly->request->cargo)) {
        note_left_out(assembly);
    } else if (cargo_is_at_site(assembly->request->cargo)) {
        heed_left_out(assembly, choices);
    }
    for (size_t index = 0; !assembly->request->is_earlier && index < assembly->components.count; index++) {
        check_needs(assembly, assembly->components.items[index]);
    }
    choose_mirrors(assembly);
    return true;
}
