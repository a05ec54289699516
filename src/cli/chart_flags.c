#include "cli/chart_flags.h"

#define NO_PROVENANCE                                                                                        \
    "refit does not check provenance files: run `helm pull --verify` and give it the archive"
#define NO_GENERATED_NAME "refit upgrades a release by its name: choose one"
#define NO_OUTPUT_FOLDER "refit prints to standard output: pick templates with --show-only, and redirect it"

static const Flag flags[] = {
    {"values", 'f', "FILE", "values from a YAML file, a URL or -; later ones win"},
    {"set", 0, "KEY=VALUE", "set values, as in a.b=1,c[0]=x"},
    {"set-string", 0, "KEY=VALUE", "set values that stay strings"},
    {"set-json", 0, "KEY=JSON", "set values from JSON, or merge a JSON object"},
    {"set-file", 0, "KEY=FILE", "set values to the contents of files"},
    {"set-literal", 0, "KEY=TEXT", "set one string, with no escapes or commas read"},
    {"reuse-values", 0, NULL, "keep the last revision's values and its chart's defaults"},
    {"reset-then-reuse-values", 0, NULL, "keep the last revision's values over the new defaults"},
    {"reset-values", 0, NULL, "keep none of the last revision's values"},
    {"skip-schema-validation", 0, NULL, "do not check values against values.schema.json"},
    {"version", 0, "CONSTRAINT", "the chart version to fetch; the newest by default"},
    {"devel", 0, NULL, "let pre-releases count as the newest version"},
    {"repo", 0, "URL", "the repository that holds the chart"},
    {"username", 0, "NAME", "for the repository or registry"},
    {"password", 0, "PASSWORD", "for the repository or registry"},
    {"pass-credentials", 0, NULL, "send them to other hosts that the repository's index names"},
    {"ca-file", 0, "FILE", "the authorities that vouch for the repository"},
    {"cert-file", 0, "FILE", "a client certificate for the repository"},
    {"key-file", 0, "FILE", "the key of that certificate"},
    {"insecure-skip-tls-verify", 0, NULL, "do not verify the repository's certificate"},
    {"plain-http", 0, NULL, "reach the registry without TLS"},
    {"repository-config", 0, "FILE", "Helm's list of repositories"},
    {"repository-cache", 0, "FOLDER", "Helm's copies of repository indexes"},
    {"registry-config", 0, "FILE", "Helm's registry logins"},
    {"content-cache", 0, "FOLDER", "where fetched charts are kept"},
    {"dependency-update", 0, NULL, "fetch missing dependencies by Chart.yaml, not by Chart.lock"},
    {"api-versions", 'a', "VERSIONS", "more entries for .Capabilities.APIVersions"},
    {"is-upgrade", 0, NULL, "render as an upgrade, not as a first install"},
    {"no-hooks", 0, NULL, "leave out the chart's hooks"},
    {"skip-crds", 0, NULL, "leave out the chart's crds/ folders"},
    {"render-subchart-notes", 0, NULL, "add the notes of subcharts"},
    {"post-renderer", 0, "PROGRAM", "pass the manifests through a program or a Helm plugin"},
    {"post-renderer-args", 0, "ARGUMENT", "an argument for it; may be repeated"},
    {"verify", .refusal = NO_PROVENANCE},
    {"keyring", 0, "FILE", .refusal = NO_PROVENANCE},
    {"enable-dns", .refusal = "templates cannot reach the network: pass the address with --set"},
    {"generate-name", 'g', .refusal = NO_GENERATED_NAME},
    {"name-template", 0, "TEMPLATE", .refusal = NO_GENERATED_NAME},
    {0},
};

static const Flag print_flags[] = {
    {"show-only", 's', "TEMPLATE", "print only what this template makes; may be repeated"},
    {"include-crds", 0, NULL, "print the crds/ folders too"},
    {"skip-tests", 0, NULL, "leave out test hooks"},
    {"output-dir", 0, "FOLDER", .refusal = NO_OUTPUT_FOLDER},
    {"release-name", .refusal = NO_OUTPUT_FOLDER},
    {"validate", .refusal = "`render` reads no cluster: use `refit plan`"},
    {0},
};

const FlagGroup chart_flags = {"Charts", flags};
const FlagGroup chart_print_flags = {"Printing charts", print_flags};

static bool group_given(const Invocation *invocation, const FlagGroup *group) {
    for (const Flag *flag = group->flags; flag->name; flag++) {
        // These also say how the registries of images are reached, whatever the source.
        bool is_shared =
            text_among(text_of(flag->name), "ca-file insecure-skip-tls-verify plain-http registry-config");
        if (!is_shared && flag_given(invocation, flag->name)) {
            return true;
        }
    }
    return false;
}

static bool takes_group(const Command *command, const FlagGroup *group) {
    for (size_t index = 0; index < COUNT_OF(command->groups); index++) {
        if (command->groups[index] == group) {
            return true;
        }
    }
    return false;
}

// Helm reads these flags as a line of CSV: commas separate, except between double quotes.
static bool flag_list(const Invocation *invocation, const char *name, Texts *items, Error *error) {
    Texts given = flag_texts(invocation, name);
    for (size_t index = 0; index < given.count; index++) {
        Text rest = given.items[index];
        while (rest.length) {
            Text item;
            if (rest.data[0] != '"') {
                text_next(&rest, ',', &item);
            } else if (text_cut(text_from(rest, 1), TEXT("\""), &item, &rest)) {
                rest = text_without_prefix(rest, TEXT(","));
            } else {
                return error_set(error, "--%s has a quote that is not closed", name);
            }
            VECTOR_PUSH(invocation->arena, items, item);
        }
    }
    return true;
}

// Where several are given, Helm lets the first of these win.
static CarryOver carry_over(const Invocation *invocation) {
    if (flag_on(invocation, "reset-values")) {
        return CARRY_NOTHING;
    }
    if (flag_on(invocation, "reuse-values")) {
        return CARRY_EVERYTHING;
    }
    return flag_on(invocation, "reset-then-reuse-values") ? CARRY_USER_VALUES : CARRY_UNLESS_GIVEN;
}

static RepositoryAccess repository_access(const Invocation *invocation) {
    return (RepositoryAccess){
        .username = flag_text(invocation, "username"),
        .password = flag_text(invocation, "password"),
        .authority_file = flag_text(invocation, "ca-file"),
        .certificate_file = flag_text(invocation, "cert-file"),
        .key_file = flag_text(invocation, "key-file"),
        .insecure = flag_on(invocation, "insecure-skip-tls-verify"),
        .plain_http = flag_on(invocation, "plain-http"),
        .pass_credentials = flag_on(invocation, "pass-credentials"),
    };
}

bool chart_options_from_flags(const Invocation *invocation, ChartOptions *options, Error *error) {
    *options = (ChartOptions){
        .any_given = group_given(invocation, &chart_flags) || group_given(invocation, &chart_print_flags),
        .version = flag_text(invocation, "version"),
        .devel = flag_on(invocation, "devel"),
        .repository = flag_text(invocation, "repo"),
        .access = repository_access(invocation),
        .repository_config = flag_text(invocation, "repository-config"),
        .repository_cache = flag_text(invocation, "repository-cache"),
        .registry_config = flag_text(invocation, "registry-config"),
        .content_cache = flag_text(invocation, "content-cache"),
        .dependency_update = flag_on(invocation, "dependency-update"),
        .settings[SETTING_JSON] = flag_texts(invocation, "set-json"),
        .settings[SETTING_TYPED] = flag_texts(invocation, "set"),
        .settings[SETTING_STRING] = flag_texts(invocation, "set-string"),
        .settings[SETTING_FILE] = flag_texts(invocation, "set-file"),
        .settings[SETTING_LITERAL] = flag_texts(invocation, "set-literal"),
        .carry_over = carry_over(invocation),
        .skip_schema_validation = flag_on(invocation, "skip-schema-validation"),
        .is_upgrade = flag_on(invocation, "is-upgrade"),
        .subchart_notes = flag_on(invocation, "render-subchart-notes"),
        .post_renderer = flag_text(invocation, "post-renderer"),
        .post_renderer_arguments = flag_texts(invocation, "post-renderer-args"),
        .no_hooks = flag_on(invocation, "no-hooks"),
        .skip_crds = flag_on(invocation, "skip-crds"),
        .print_only = takes_group(invocation->command, &chart_print_flags),
        .include_crds = flag_on(invocation, "include-crds"),
        .skip_tests = flag_on(invocation, "skip-tests"),
        .show_only = flag_texts(invocation, "show-only"),
    };
    if (options->post_renderer_arguments.count && !options->post_renderer.length) {
        return error_set(error, "--post-renderer-args needs --post-renderer");
    }
    return flag_list(invocation, "values", &options->value_files, error) &&
           flag_list(invocation, "api-versions", &options->api_versions, error);
}
