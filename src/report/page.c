#include "report/page.h"

#include "base/codec.h"
#include "kube/credential.h"
#include "report/page_files.h"
#include "value/yaml_write.h"

#include <stdlib.h>

// How a policy names the one script or style sheet that it allows.
static const char *policy_hash(Arena *arena, const char *source) {
    Text hex = sha256_hex(arena, text_of(source));
    Buffer digest = {.arena = arena};
    for (size_t offset = 0; offset < hex.length; offset += 2) {
        const char *digits = text_string(arena, text_slice(hex, offset, offset + 2));
        buffer_add_byte(&digest, (char)strtoul(digits, NULL, 16));
    }
    return base64_encode(arena, buffer_text(&digest)).data;
}

// With trusted types and no policy for them, the browser refuses to parse any string as markup.
static Text policy(Arena *arena, const char *connections) {
    return text_format(arena,
                       "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; "
                       "connect-src %s; base-uri 'none'; form-action 'none'; "
                       "require-trusted-types-for 'script'; trusted-types 'none'",
                       policy_hash(arena, page_js), policy_hash(arena, page_css), connections);
}

Text page_live_policy(Arena *arena) {
    return text_format(arena, "%s; frame-ancestors 'none'", policy(arena, "'self'").data);
}

static Text escape_markup(Arena *arena, Text text) {
    return text_replace(arena, text_replace(arena, text, TEXT("&"), TEXT("&amp;")), TEXT("<"), TEXT("&lt;"));
}

// Fills each {{name}} of the page in one pass, so that what is filled in is never searched for more.
static Text assemble(Arena *arena, const char *connections, const Value *plan, Text plain) {
    Buffer data = {.arena = arena};
    json_write(&data, plan, (JsonStyle){.escape_html = true});
    Value *parts = value_new_map(arena);
    value_set_text(arena, parts, "policy", policy(arena, connections));
    value_set_text(arena, parts, "style", text_of(page_css));
    value_set_text(arena, parts, "script", text_of(page_js));
    value_set_text(arena, parts, "plan", buffer_text(&data));
    value_set_text(arena, parts, "plain", escape_markup(arena, plain));
    Buffer page = {.arena = arena};
    Text rest = text_of(page_html);
    Text before;
    Text name;
    while (text_cut(rest, TEXT("{{"), &before, &rest) && text_cut(rest, TEXT("}}"), &name, &rest)) {
        buffer_add(&page, before);
        buffer_add(&page, value_text(value_get(parts, name)));
    }
    buffer_add(&page, before);
    return buffer_text(&page);
}

Text page_live(Arena *arena) {
    return assemble(arena, "'self'", value_new_null(arena), TEXT("This page needs JavaScript."));
}

// The name that a field's value stands under: "DB_PASSWORD" for "env[name=DB_PASSWORD].value".
static Text setting_name(Text path) {
    path = text_without_suffix(text_without_suffix(path, TEXT("].value")), TEXT("]"));
    size_t start = path.length;
    while (start && !strchr(".[=", path.data[start - 1])) {
        start--;
    }
    return text_from(path, start);
}

static void write_side(Arena *arena, const Redactor *redactor, Value *field, const char *side) {
    if (value_is(value_at(field, side), VALUE_NULL)) {
        return;
    }
    Text name = setting_name(value_text_at(field, "path"));
    Value *setting = value_new_map(arena);
    value_put(arena, setting, name, value_at(field, side));
    const Value *hidden = value_get(redact_thoroughly(arena, redactor, setting), name);
    Buffer text = {.arena = arena};
    if (text_contains(value_text(hidden), TEXT("\n")) || text_is(value_text(hidden), REDACTED)) {
        buffer_add(&text, value_text(hidden));
    } else {
        yaml_write_pretty(&text, hidden);
    }
    value_set_text(arena, field, side, text_without_suffix(buffer_text(&text), TEXT("\n")));
}

Value *page_changes(Arena *arena, const Changes *changes, const Schemas *schemas, Redactor *redactor) {
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        redactor_learn(redactor, change_object(change));
        redactor_learn(redactor, change->live ? change->live : change_object(change));
    }
    Value *list = report_changes_value(arena, (ReportStyle){.redactor = redactor}, changes, schemas);
    for (size_t index = 0; index < list->count; index++) {
        const Value *fields = value_at(list->items[index], "fields");
        for (size_t field = 0; field < value_length(fields); field++) {
            write_side(arena, redactor, fields->items[field], "old");
            write_side(arena, redactor, fields->items[field], "new");
        }
    }
    return list;
}

static void print_side(Buffer *output, char sign, Text text) {
    for (Text line; text_next(&text, '\n', &line);) {
        report_print(output, (ReportStyle){0}, COLOR_NONE, "      %c %.*s\n", sign, TEXT_ARG(line));
    }
}

// From the page's own data, so that it shows nothing that the page hides.
static Text plain_plan(Arena *arena, const Value *data) {
    const ReportStyle style = {0};
    Buffer output = {.arena = arena};
    report_print(&output, style, COLOR_NONE, "Plan for %.*s: %.*s.\n\n",
                 TEXT_ARG(value_text_at(data, "name")), TEXT_ARG(value_text_at(data, "counts")));
    Findings findings = {.arena = arena};
    for (size_t index = 0; index < value_length(value_at(data, "findings")); index++) {
        finding_from_value(&findings, value_item(value_at(data, "findings"), index));
    }
    report_findings(&output, style, &findings, NULL);
    const Value *changes = value_at(data, "changes");
    for (size_t index = 0; index < value_length(changes); index++) {
        const Value *change = changes->items[index];
        report_print(&output, style, COLOR_NONE, "%.*s %s\n", TEXT_ARG(value_text_at(change, "action")),
                     object_id_describe(arena, object_id_from_value(value_at(change, "object"))).data);
        for (size_t item = 0; item < value_length(value_at(change, "fields")); item++) {
            const Value *field = value_item(value_at(change, "fields"), item);
            report_print(&output, style, COLOR_NONE, "    %.*s\n", TEXT_ARG(value_text_at(field, "path")));
            print_side(&output, '-', value_text_at(field, "old"));
            print_side(&output, '+', value_text_at(field, "new"));
        }
    }
    return buffer_text(&output);
}

Text page_of_plan(Arena *arena, const PagePlan *plan) {
    Value *data = value_new_map(arena);
    value_set_text(arena, data, "name", plan->name);
    value_set_text(arena, data, "namespace", plan->namespace);
    value_set_text(arena, data, "server", credentials_hide(arena, plan->server));
    value_set_text(arena, data, "command", plan->command);
    value_set(arena, data, "time", value_new_integer(arena, plan->time));
    value_set(arena, data, "passes", value_new_boolean(arena, plan->passes));
    value_set_text(arena, data, "counts", report_change_counts(arena, plan->changes, false));
    value_set(arena, data, "changes", page_changes(arena, plan->changes, plan->schemas, plan->redactor));
    Value *findings = value_new_list(arena);
    for (size_t index = 0; index < plan->findings->count; index++) {
        Finding *finding = plan->findings->items[index];
        redact_finding(plan->redactor, finding);
        value_push(arena, findings, finding_to_value(arena, finding));
        value_set_text(arena, findings->items[index], "label", finding->label);
    }
    value_set(arena, data, "findings", findings);
    return assemble(arena, "'none'", data, plain_plan(arena, data));
}
