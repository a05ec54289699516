#include "report/changes.h"

#include "value/yaml_write.h"

// JSON has them all.
enum {
    MOST_FIELDS = 30,
    MOST_LINES = 12,
    LONGEST_LINE = 200,
    MOST_DONE = 30
};

static const struct {
    const char *sign;
    Color color;
    const char *past;
} looks[] = {
    [ACTION_UNCHANGED] = {" ", COLOR_DIM, "unchanged"}, [ACTION_CREATE] = {"+", COLOR_GREEN, "created"},
    [ACTION_UPDATE] = {"~", COLOR_YELLOW, "updated"},   [ACTION_REPLACE] = {"!", COLOR_RED, "replaced"},
    [ACTION_DELETE] = {"-", COLOR_RED, "deleted"},      [ACTION_KEEP] = {"=", COLOR_BLUE, "kept"},
};

static Texts lines_of(Arena *arena, const Value *value) {
    Texts lines = {0};
    Buffer text = {.arena = arena};
    Text string = value_is(value, VALUE_STRING) ? value->text : TEXT("");
    if (text_contains(string, TEXT("\n")) || text_is(string, REDACTED)) {
        buffer_add(&text, string);
    } else if (text_contains(string, TEXT(" "))) {
        json_write(&text, value, (JsonStyle){0});
    } else if (value) {
        yaml_write(&text, value);
    }
    Text rest = buffer_text(&text);
    for (Text line; text_next(&rest, '\n', &line);) {
        VECTOR_PUSH(arena, &lines, line);
    }
    return lines;
}

// Lines that the other side has too are left out, so that one changed line of a long file is one line here.
static void print_lines(Buffer *output, ReportStyle style, const Texts *lines, const Texts *other,
                        Action action) {
    SCRATCH(scratch);
    Table common = {.arena = scratch};
    for (size_t index = 0;
         (lines->count > MOST_LINES / 2 || other->count > MOST_LINES / 2) && index < other->count; index++) {
        table_add(&common, other->items[index]);
    }
    size_t count = 0;
    for (size_t index = 0; index < lines->count; index++) {
        Text line = lines->items[index];
        if (!table_get(&common, line) && count++ < MOST_LINES) {
            report_print(output, style, looks[action].color, "      %s %.*s%s\n", looks[action].sign,
                         TEXT_ARG(text_slice(line, 0, LONGEST_LINE)),
                         line.length > LONGEST_LINE ? "..." : "");
        }
    }
    if (count > MOST_LINES) {
        report_print(output, style, COLOR_DIM, "        and %zu more lines\n", count - MOST_LINES);
    }
}

static void print_fields(Buffer *output, ReportStyle style, const Change *change, const Schemas *schemas) {
    SCRATCH(scratch);
    FieldChanges fields = difference_of_change(scratch, change, schemas, style.redactor);
    for (size_t index = 0; index < fields.count && index < MOST_FIELDS; index++) {
        Texts before = lines_of(scratch, fields.items[index].before);
        Texts after = lines_of(scratch, fields.items[index].after);
        report_print(output, style, COLOR_NONE, "    %.*s\n", TEXT_ARG(fields.items[index].path));
        size_t length = output->length;
        print_lines(output, style, &before, &after, ACTION_DELETE);
        print_lines(output, style, &after, &before, ACTION_CREATE);
        if (output->length == length) {
            report_print(output, style, COLOR_DIM,
                         "        only line breaks, or the order or number of like lines\n");
        }
    }
    if (fields.count > MOST_FIELDS) {
        report_print(output, style, COLOR_DIM, "    and %zu more fields; -o json has them all\n",
                     fields.count - MOST_FIELDS);
    }
}

static void print_change(Buffer *output, ReportStyle style, const Change *change) {
    SCRATCH(scratch);
    Texts remarks = {0};
    if (change->restarts) {
        VECTOR_PUSH(scratch, &remarks, TEXT("its pods restart"));
    }
    if (change->note.length) {
        VECTOR_PUSH(scratch, &remarks, change->note);
    }
    if (change->deferred.length) {
        VECTOR_PUSH(scratch, &remarks,
                    text_format(scratch, "check deferred %.*s", TEXT_ARG(change->deferred)));
    }
    report_print(output, style, looks[change->action].color, "%s %-7s ", looks[change->action].sign,
                 action_name(change->action));
    report_print(output, style, COLOR_BOLD, "%s", object_id_describe(scratch, change->id).data);
    if (remarks.count) {
        report_print(output, style, COLOR_NONE, " (%s)", text_join(scratch, &remarks, TEXT("; ")).data);
    }
    buffer_add_byte(output, '\n');
}

void report_changes(Buffer *output, ReportStyle style, const Changes *changes, const Schemas *schemas) {
    size_t start = output->length;
    for (size_t index = 0; index < changes->count; index++) {
        if (changes->items[index]->action != ACTION_UNCHANGED) {
            print_change(output, style, changes->items[index]);
            print_fields(output, style, changes->items[index], schemas);
        }
    }
    if (output->length > start) {
        buffer_add_byte(output, '\n');
    }
}

Text report_change_counts(Arena *arena, const Changes *changes, bool past) {
    size_t counts[COUNT_OF(looks)] = {0};
    for (size_t index = 0; index < changes->count; index++) {
        counts[changes->items[index]->action]++;
    }
    Texts parts = {0};
    for (size_t index = 1; index <= COUNT_OF(looks); index++) {
        Action action = (Action)(index % COUNT_OF(looks));
        bool plain = past || action == ACTION_UNCHANGED;
        if (counts[action]) {
            VECTOR_PUSH(arena, &parts,
                        text_format(arena, "%zu %s%s", counts[action], plain ? "" : "to ",
                                    plain ? looks[action].past : action_name(action)));
        }
    }
    return parts.count ? text_join(arena, &parts, TEXT(", ")) : TEXT("no objects");
}

void report_done_changes(Buffer *output, ReportStyle style, const Changes *changes) {
    SCRATCH(scratch);
    size_t done = 0;
    size_t left = 0;
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        left += !change->done && (change_writes(change) || change_deletes(change));
        if (!change->done || change->action == ACTION_UNCHANGED) {
            continue;
        }
        if (!done++) {
            report_print(output, style, COLOR_BOLD, "Already written:\n");
        }
        if (done <= MOST_DONE) {
            report_print(output, style, COLOR_NONE, "  %s %s\n", looks[change->action].past,
                         object_id_describe(scratch, change->id).data);
        }
    }
    if (done > MOST_DONE) {
        report_print(output, style, COLOR_DIM, "  and %zu more; -o json marks each as done\n",
                     done - MOST_DONE);
    }
    if (done && left) {
        report_print(output, style, COLOR_NONE, "%zu more change%s not made.\n", left,
                     left == 1 ? " was" : "s were");
    }
}

static Value *fields_value(Arena *arena, const FieldChanges *fields) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < fields->count; index++) {
        const FieldChange *field = &fields->items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "path", field->path);
        value_set(arena, entry, "old", field->before ? (Value *)field->before : value_new_null(arena));
        value_set(arena, entry, "new", field->after ? (Value *)field->after : value_new_null(arena));
        value_push(arena, list, entry);
    }
    return list;
}

Value *report_changes_value(Arena *arena, ReportStyle style, const Changes *changes, const Schemas *schemas) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "action", text_of(action_name(change->action)));
        value_set(arena, entry, "object",
                  object_id_to_value(arena, change->id, change_object(change)->api_version));
        value_set_text(arena, entry, "release", change->release->name);
        if (change->action == ACTION_UPDATE || change->action == ACTION_REPLACE) {
            FieldChanges fields = difference_of_change(arena, change, schemas, style.redactor);
            value_set(arena, entry, "fields", fields_value(arena, &fields));
            value_set(arena, entry, "restarts", value_new_boolean(arena, change->restarts));
        }
        if (change->deferred.length) {
            value_set_text(arena, entry, "deferred", change->deferred);
        }
        if (change->note.length) {
            value_set_text(arena, entry, "note", change->note);
        }
        if (change->done) {
            value_set(arena, entry, "done", value_new_boolean(arena, true));
        }
        value_push(arena, list, entry);
    }
    return list;
}
