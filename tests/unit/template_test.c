// What cannot be compared with Helm: messages, places, limits and options. tests/e2e/test_templates.py has
// the rest.
#include "expect.h"
#include "fuzz.h"

#include "template/tables.h"

static Value *include(TemplateCall *call) {
    return template_include(call, call->arguments[0]->text, call->arguments[1]);
}

static Value *run_text(TemplateCall *call) {
    return template_run_text(call, call->arguments[0]->text, call->arguments[1]);
}

// Stands for the functions that take a tenth of a second, which the fuzzer would otherwise find.
static Value *instant(TemplateCall *call) {
    return value_new_string(call->arena, TEXT("slow"));
}

static const TemplateFunction own[] = {
    {"include", "sp", include}, {"tpl", "sp", run_text}, {"bcrypt", "s", instant}, {0}};
static const TemplateFunction *const functions[] = {TEMPLATE_SPRIG, TEMPLATE_FORMATS, own, NULL};

typedef struct Run {
    TemplateSet *set;
    Value *dot;
    TemplateOutput output;
    Error error;
    bool succeeded;
} Run;

static Run run_with(Arena *arena, Text source, TemplateOptions options) {
    options.functions = functions;
    Run run = {.set = template_set_new(arena, &options),
               .dot = parse_yaml(
                   arena, "Values: {name: web, port: 80, image: {tag: v1}, hosts: [a, b], none: null}")};
    run.succeeded = template_parse(run.set, TEXT("main"), source_file_new(arena, TEXT("main.yaml"), source),
                                   &run.error) &&
                    template_render(run.set, TEXT("main"), run.dot, &run.output, &run.error);
    return run;
}

static Run run(Arena *arena, const char *source) {
    return run_with(arena, text_of(source),
                    (TemplateOptions){.missing_key_zero = true, .record_reads = true});
}

static void takes_other_delimiters(void **state) {
    Run result = run_with(*state, TEXT("{{ .a }} repl{{ add 1 2 -}}  x repl{{- /* c */}}{{ .b }}"),
                          (TemplateOptions){.left_delimiter = TEXT("repl{{")});
    assert_true(result.succeeded);
    assert_text(result.output.text, "{{ .a }} 3x{{ .b }}");
}

static void names_the_place_of_a_syntax_error(void **state) {
    static const struct {
        const char *source;
        const char *message;
        uint32_t line;
        uint32_t column;
    } cases[] = {
        {"a\n  {{ nope }}", "function \"nope\" not defined", 2, 6},
        {"{{ if true }}\n\n", "this block has no end", 1, 4},
        {"é{{ $x }}", "undefined variable \"$x\"", 1, 5},
        {"{{ .Values.my-key }}", "use index or get", 1, 4},
        {"\n{{ \"open }}", "unterminated quoted string", 2, 4},
        {"{{ break }}", "break outside range", 1, 4},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Run result = run(*state, cases[index].source);
        assert_false(result.succeeded);
        assert_contains(result.error.message, cases[index].message);
        assert_int_equal(result.error.location.line, cases[index].line);
        assert_int_equal(result.error.location.column, cases[index].column);
    }
}

static void names_the_value_that_was_nil(void **state) {
    static const char *const cases[][2] = {
        {"{{ .Values.db.host }}", ".Values.db"},
        {"{{ with .Values.image }}{{ .pull.policy }}{{ end }}", ".Values.image.pull"},
        {"{{ $image := .Values.image }}{{ $image.pull.policy }}", ".Values.image.pull"},
        {"{{ .Values.none | b64enc }}", ".Values.none"},
        {"{{ len .Values.ports }}", ".Values.ports"},
        {"{{ first .Values.ports }}", ".Values.ports"},
        {"{{ define \"x\" }}{{ .v.pull.policy }}{{ end }}{{ include \"x\" (dict \"v\" .Values.image) }}",
         ".Values.image.pull"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Run result = run(*state, cases[index][0]);
        assert_false(result.succeeded);
        assert_contains(result.error.message, cases[index][1]);
        assert_text(template_fault(result.set)->nil_path, cases[index][1]);
    }
}

static void shows_the_calls_that_led_to_a_failure(void **state) {
    Run result = run(*state, "{{ define \"inner\" }}{{ .Values.a.b }}{{ end }}\n"
                             "{{ define \"outer\" }}{{ template \"inner\" . }}{{ end }}\n"
                             "{{ include \"outer\" . }}");
    assert_int_equal(result.error.location.line, 1);
    assert_string_equal(result.error.message,
                        "cannot read .b: .Values.a is not set "
                        "(in \"inner\" from main.yaml:2, in \"outer\" from main.yaml:3)");
}

static void traces_output_to_its_line(void **state) {
    Run result = run(*state, "{{ define \"labels\" -}}\n"
                             "app: {{ repeat 200 \"x\" }}\n"
                             "tier: web\n"
                             "{{- end }}labels:\n"
                             "  {{- include \"labels\" . | nindent 2 }}\n"
                             "{{- range .Values.hosts }}\n"
                             "- {{ . }}\n"
                             "{{- end }}");
    static const uint32_t lines[] = {4, 2, 3, 7, 7};
    for (uint32_t index = 0; index < COUNT_OF(lines); index++) {
        assert_int_equal(template_origin(result.output.trace, index + 1).line, lines[index]);
    }
}

static void records_what_was_read(void **state) {
    Run result = run(*state, "{{ if .Values.hosts }}{{ toYaml .Values.image }}{{ end }}");
    assert_int_equal(template_was_read(result.set, value_at(result.dot, "Values.hosts")), TEMPLATE_VISITED);
    assert_int_equal(template_was_read(result.set, value_at(result.dot, "Values.image.tag")),
                     TEMPLATE_READ_WHOLE);
    assert_int_equal(template_was_read(result.set, value_at(result.dot, "Values.port")), TEMPLATE_UNREAD);
    assert_int_equal(template_unrepeatable_calls(result.set), 0);
    assert_int_equal(template_unrepeatable_calls(run(*state, "{{ now | date \"2006\" }}{{ uuidv4 }}").set),
                     2);
}

static void stops_at_its_limits(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{{ define \"a\" }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}", "too deeply"},
        {"{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}", "too deeply"},
        {"{{ tpl \"{{ tpl . . }}\" \"{{ tpl . . }}\" }}", "too deeply"},
        {"{{ until 1000000000000 }}", "of memory"},
        {"{{ indent 1000000000000 \"\" }}", "of text"},
        {"{{ $s := \"x\" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}", "of text"},
        {"{{ $s := repeat 1000 \"x\" | repeat 1000 }}{{ range 100 }}{{ $s }}{{ end }}", "of text"},
        {"{{ $l := list (repeat 100000 \"x\") }}{{ range 40 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}",
         "of text"},
        {"{{ $l := until 10000 }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}", "steps"},
        {"{{ $d := dict }}{{ $_ := set $d \"d\" $d }}{{ toJson $d }}", "holds itself"},
        {"{{ $d := dict }}{{ $_ := set $d \"d\" $d }}{{ $d }}", "holds itself"},
        {"{{ $d := dict }}{{ $_ := set $d \"d\" $d }}{{ merge $d (deepCopy $d) }}", "holds itself"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        SCRATCH(scratch);
        Run result = run(scratch, cases[index][0]);
        assert_false(result.succeeded);
        assert_contains(result.error.message, cases[index][1]);
        assert_true(template_fault(result.set)->over_limit);
    }
}

static void refuses_deep_nesting(void **state) {
    Text open = run(*state, "{{ repeat 5000 \"(\" }}").output.text;
    assert_contains(run(*state, text_format(*state, "{{ %s }}", open.data).data).error.message,
                    "nested more than");
}

static void check_template(Arena *arena, Text input) {
    Run result = run_with(
        arena, input, (TemplateOptions){.missing_key_zero = fuzz_below(2), .record_reads = fuzz_below(2)});
    if (!result.succeeded) {
        assert_true(result.error.message[0] || text_contains(input, TEXT("fail")));
    } else if (!text_contains(input, TEXT("{{"))) {
        assert_true(text_equal(result.output.text, input));
    } else {
        template_origin(result.output.trace, (uint32_t)fuzz_below(4));
    }
}

static void survives_any_template(void **state) {
    (void)state;
    static const char *const samples[] = {
        "a\n{{- if .Values.none -}} b {{ else if eq 1 2 }}c{{ else }}{{/* d */}}{{ 'e' }}{{ end }}\n",
        "{{ range $i, $h := .Values.hosts }}{{ if $i }}{{ break }}{{ end }}{{ $h | quote }}{{ else }}x{{ end }}",
        "{{ define \"a\" }}{{ with $x := .image }}{{ $x.tag }}{{ else with 1 }}{{ end }}{{ end }}{{ include \"a\" .Values }}",
        "{{ block \"b\" . }}{{ $v := 0x1p-2 }}{{ $v = `r` }}{{ (dict \"k\" $v).k }}{{ end }}{{ tpl \"{{ . }}\" 1e3 }}",
        "{{ printf \"%-5s|%+.2f|%#x|%[1]q|%*d|%v|%U\" \"é\\n\" 1.5 255 3 4 .Values 65 }}",
        "{{ toYaml .Values | nindent 2 | fromYaml | toToml | fromToml | toJson | fromJson | deepCopy | merge .Values }}",
        "{{ regexReplaceAll \"(?P<n>a*)|é\" \"baé\" \"${n}$1$$\" }}{{ regexSplit \",?\" \"a,b\" 3 }}",
        "{{ toDate \"2006-01-02 3:04:05.000PM Z07:00 MST _2 Jan\" \"2024-02-29 1:02:03.456PM +01:00 CET 29 Feb\" | dateModify \"-1.5h\" }}",
        "{{ urlParse \"https://u:p%40@[::1]:80/a%20b?q#f\" | urlJoin | clean | dir | snakecase | camelcase }}",
        "{{ \"aGk=\" | b64dec | b32enc | b32dec | wrapWith 1 \"|\" | abbrevboth 5 7 | substr 0 1 | trimAll \"é\" }}",
        "{{ slice (concat (list 1 2) (until 3) | uniq | rest) 1 2 | chunk 2 }}{{ dig \"a\" \"b\" 0 .Values }}{{ divf 1 3 }}",
        "{{ (semver \"v1.2.3-a+b\").IncPatch }}{{ semverCompare \"^1.x\" \"1.2\" }}{{ splitn \"\" 2 \"ab\" | toYamlPretty }}",
    };
    FUZZ(samples, check_template);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(takes_other_delimiters),       TEST(names_the_place_of_a_syntax_error),
        TEST(names_the_value_that_was_nil), TEST(shows_the_calls_that_led_to_a_failure),
        TEST(traces_output_to_its_line),    TEST(records_what_was_read),
        TEST(stops_at_its_limits),          TEST(refuses_deep_nesting),
        TEST(survives_any_template),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
