#include "source/helm/faults.h"

#include "kube/redact.h"
#include "source/helm/coalesce.h"
#include "source/helm/leaves.h"
#include "source/helm/metadata.h"
#include "source/helm/schema/schema.h"
#include "value/path.h"

enum {
    MOST_CALLS_SHOWN = 8
};

static const char *shape_name(const Value *value) {
    return value_is(value, VALUE_MAP) ? "a table" : value_kind_name(value);
}

// Many charts take a template, as a string, in place of a table.
static bool shapes_agree(const Value *given, const Value *fallback) {
    return value_is(given, VALUE_MAP) == value_is(fallback, VALUE_MAP) || value_is(given, VALUE_NULL) ||
           value_is(fallback, VALUE_NULL) || (value_is_empty(given) && value_is_empty(fallback)) ||
           text_contains(value_text(given), TEXT("{{"));
}

static void compare_shapes(Buffer *path, const Value *given, const Value *fallback, Findings *findings) {
    if (!shapes_agree(given, fallback)) {
        Text name = buffer_text(path);
        Finding *finding =
            findings_add(findings, "values-type", SEVERITY_WARNING, "%.*s is %s, where the chart has %s",
                         TEXT_ARG(name), shape_name(given), shape_name(fallback));
        finding->field = text_copy(finding->arena, name);
        finding->location = value_location(given);
        finding->related = value_location(fallback);
        finding->related_label = TEXT("the chart's default");
        finding_set_fix(
            finding,
            "write it as %s: it replaces the default whole, in a shape that the templates may not expect",
            shape_name(fallback));
        return;
    }
    size_t length = path->length;
    for (size_t index = 0; fallback && index < value_member_count(given); index++) {
        Member member = given->members[index];
        path_add_key(path, member.key);
        compare_shapes(path, member.value, value_get(fallback, member.key), findings);
        path->length = length;
    }
}

void faults_check_shapes(Arena *arena, const Chart *chart, const Value *given, Findings *findings) {
    SCRATCH(scratch);
    Error ignored; // found again with the user's values, unless they mend it
    if (value_member_count(given)) {
        compare_shapes(&(Buffer){.arena = arena}, given,
                       coalesce_chart(scratch, chart, NULL, NULLS_STAY, &ignored), findings);
    }
}

static void set_setting_fix(Finding *finding, Text setting) {
    finding->field = setting;
    Text word = text_shell_word(finding->arena, text_format(finding->arena, "%.*s=VALUE", TEXT_ARG(setting)));
    finding_set_fix(finding, "set it in a values file, or with --set %.*s", TEXT_ARG(word));
}

typedef struct SchemaCheck {
    Arena *arena;
    Table *reported;
    Findings *findings;
    bool valid;
} SchemaCheck;

static void report_violation(SchemaCheck *check, Text prefix, const Violation *violation) {
    Text setting = text_format(check->arena, "%.*s%.*s", TEXT_ARG(prefix), TEXT_ARG(violation->path));
    setting = text_without_suffix(setting, TEXT("."));
    table_add(check->reported, setting);
    Finding *finding =
        findings_add(check->findings, "required-setting", SEVERITY_ERROR, "%.*s %.*s",
                     TEXT_ARG(text_or(setting, TEXT("the table of values"))), TEXT_ARG(violation->message));
    finding->field = setting;
    finding->location = value_location(violation->rule);
    if (!violation->value) {
        set_setting_fix(finding, setting);
        return;
    }
    if (violation->value->file) {
        finding->related = finding->location;
        finding->related_label = TEXT("the chart's rule");
        finding->location = value_location(violation->value);
    }
    finding_set_fix(finding, "change the value to meet the chart's values.schema.json");
}

static void check_schema(SchemaCheck *check, const SourceFile *file, Text prefix, const Value *values) {
    Error error;
    Violations violations = {0};
    JsonSchema *schema = json_schema_load(check->arena, file, &error);
    if (!schema || !json_schema_validate(schema, values, &violations, &error)) {
        Finding *finding = findings_add(check->findings, "syntax", SEVERITY_ERROR,
                                        "values.schema.json cannot be used: %s", error.message);
        finding->location = error.location;
        finding_set_fix(finding, "correct the schema, or add --skip-schema-validation");
        check->valid = false;
        return;
    }
    for (size_t index = 0; index < violations.count; index++) {
        report_violation(check, prefix, &violations.items[index]);
        check->valid = false;
    }
    const Value *remote = json_schema_remote_reference(schema);
    if (remote) {
        Finding *finding =
            findings_add(check->findings, "required-setting", SEVERITY_NOTE,
                         "some values were not checked: the chart's schema for them is on a server");
        finding->location = value_location(remote);
        finding_set_fix(finding, "copy that schema into values.schema.json");
    }
}

static void check_schemas(SchemaCheck *check, const Chart *chart, Text prefix, const Value *values) {
    if (chart->schema) {
        check_schema(check, chart->schema, prefix, values);
    }
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        Text name = chart_name(chart->subcharts.items[index]);
        check_schemas(check, chart->subcharts.items[index],
                      text_format(check->arena, "%.*s%.*s.", TEXT_ARG(prefix), TEXT_ARG(name)),
                      value_get(values, name));
    }
}

bool faults_check_schemas(Arena *arena, const Chart *chart, const Value *values, Table *reported,
                          Findings *findings) {
    SchemaCheck check = {arena, reported, findings, true};
    check_schemas(&check, chart, TEXT(""), values);
    return check.valid;
}

// A chart's messages may quote values, and with no objects rendered only their keys tell which are secret.
static Redactor *secret_settings(Arena *arena, const Value *given) {
    static const char *const marks[] = {"pass", "secret", "token", "key", "credential", "auth", "dsn"};
    Redactor *redactor = redactor_new(arena);
    Leaves leaves = leaves_of(arena, given);
    for (size_t index = 0; index < leaves.count; index++) {
        const Leaf *leaf = &leaves.items[index];
        Text key = text_lower(arena, leaf->keys.items[leaf->keys.count - 1]);
        for (size_t mark = 0; mark < COUNT_OF(marks); mark++) {
            if (text_contains(key, text_of(marks[mark]))) {
                redactor_add(redactor, value_text(leaf->value));
            }
        }
    }
    return redactor;
}

static void add_calls(Finding *finding, const TemplateStack *stack) {
    for (size_t index = 0; index < stack->count && index < MOST_CALLS_SHOWN; index++) {
        const TemplateFrame *frame = &stack->items[index];
        if (frame->caller.file) {
            finding_add_evidence(finding, "in %.*s, called at %.*s:%u",
                                 TEXT_ARG(text_or(frame->name, TEXT("tpl"))),
                                 TEXT_ARG(frame->caller.file->path), frame->caller.line);
        }
    }
}

// The first line goes into the message, and the others into the evidence.
static Finding *add_complaint(const Complaint *complaint, Text message, Findings *findings) {
    Text headline = {0};
    text_next(&message, '\n', &headline);
    Finding *finding = NULL;
    if (complaint->kind == COMPLAINT_BROKEN) {
        finding = findings_add(findings, "syntax", SEVERITY_ERROR, "%.*s", TEXT_ARG(headline));
        finding->field = complaint->setting;
        finding_set_fix(finding, "correct the template%s%.*s",
                        complaint->setting.length ? ", or give a table for " : "",
                        TEXT_ARG(complaint->setting));
    } else if (complaint->setting.length) {
        finding = findings_add(findings, "required-setting", SEVERITY_ERROR, "%.*s has no value: %.*s",
                               TEXT_ARG(complaint->setting), TEXT_ARG(headline));
        set_setting_fix(finding, complaint->setting);
    } else {
        finding =
            findings_add(findings, "required-setting", SEVERITY_ERROR, "the chart %s: %.*s",
                         complaint->kind == COMPLAINT_MISSING ? "needs a value" : "refuses these values",
                         TEXT_ARG(headline));
        finding_set_fix(finding, "change the values as the chart says, in a values file or with --set");
    }
    for (Text line; text_next(&message, '\n', &line);) {
        if (text_trim(line).length) {
            finding_add_evidence(finding, "%.*s", TEXT_ARG(text_trim(line)));
        }
    }
    return finding;
}

void faults_report_complaints(Arena *arena, const Rendering *rendering, const Value *given,
                              const Table *reported, Findings *findings) {
    const Redactor *redactor = secret_settings(arena, given);
    Table seen = {.arena = arena};
    for (size_t index = 0; index < rendering->complaints.count; index++) {
        const Complaint *complaint = &rendering->complaints.items[index];
        Text cause = complaint->setting;
        if (!cause.length) {
            cause = text_format(arena, "%p %u %.*s", (const void *)complaint->location.file,
                                complaint->location.line, TEXT_ARG(complaint->message));
        }
        bool follows =
            complaint->kind == COMPLAINT_BROKEN ? reported->count != 0 : table_get(reported, cause) != NULL;
        if (!follows && table_add(&seen, cause)) {
            Finding *finding = add_complaint(
                complaint, redact_text(arena, redactor, text_trim(complaint->message)), findings);
            finding->location = complaint->location;
            add_calls(finding, &complaint->stack);
        }
    }
}

void faults_check_kube_version(const Chart *chart, const Capabilities *capabilities, bool lenient,
                               Findings *findings) {
    const Value *wanted = value_at(chart->metadata, "kubeVersion");
    if (!wanted || metadata_version_fits(capabilities->comparable, wanted->text)) {
        return;
    }
    Finding *finding = findings_add(
        findings, "version-skew", lenient && capabilities->assumed ? SEVERITY_WARNING : SEVERITY_ERROR,
        "the chart %.*s needs Kubernetes %.*s, not %.*s", TEXT_ARG(chart_name(chart)), TEXT_ARG(wanted->text),
        TEXT_ARG(capabilities->version));
    finding->location = value_location(wanted);
    finding_set_fix(finding,
                    capabilities->assumed
                        ? "name your cluster's version with --kube-version"
                        : "choose a version of the chart that supports it, or upgrade the cluster first");
}
