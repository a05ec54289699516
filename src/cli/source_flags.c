#include "cli/source_flags.h"

#include "cli/chart_flags.h"
#include "cli/image_flags.h"
#include "source/platform/platform.h"

const FlagGroup offline_flags = {
    "Release",
    (const Flag[]){
        {"namespace", 'n', "NAME", "the namespace of objects that name none (default: default)"},
        {"name", 0, "NAME", "the release's name, for a chart"},
        {"kube-version", 0, "VERSION", "the Kubernetes version to judge against, such as 1.31"},
        {0},
    },
};

const FlagGroup bundle_flags = {
    "Operator bundles",
    (const Flag[]){
        {"watch-namespace", 0, "NAMES", "where the operator acts, separated by commas; '*' is everywhere"},
        {0},
    },
};

const FlagGroup platform_flags = {
    "Platforms",
    (const Flag[]){
        {"with", 0, "COMPONENT", "turn a component on; later runs remember it"},
        {"without", 0, "COMPONENT", "turn an optional component off, and remove it; likewise"},
        {0},
    },
};

static Texts flag_names(const Invocation *invocation, const char *flag) {
    Texts lists = flag_texts(invocation, flag);
    Text rest = text_join(invocation->arena, &lists, TEXT(","));
    Texts names = {0};
    for (Text name; text_next(&rest, ',', &name);) {
        VECTOR_PUSH(invocation->arena, &names, text_trim(name));
    }
    return names;
}

PlatformOptions *cli_platform_options(const Invocation *invocation) {
    PlatformOptions *options = ARENA_NEW(invocation->arena, PlatformOptions);
    *options = (PlatformOptions){.with = flag_names(invocation, "with"),
                                 .without = flag_names(invocation, "without"),
                                 .placeholders =
                                     text_among(text_of(invocation->command->name), "images pack update"),
                                 .only = flag_names(invocation, "only")};
    return options;
}

bool cli_source_request(const Invocation *invocation, Text path, SourceRequest *request, Error *error) {
    ChartOptions *chart = ARENA_NEW(invocation->arena, ChartOptions);
    *request = (SourceRequest){.path = path,
                               .name = flag_text(invocation, "name"),
                               .namespace = text_or(flag_text(invocation, "namespace"), TEXT("default")),
                               .chart = chart,
                               .kots = cli_kots_options(invocation),
                               .platform = cli_platform_options(invocation),
                               .watched = flag_text(invocation, "watch-namespace"),
                               .kube_version = flag_text(invocation, "kube-version")};
    return cli_mirrors(invocation, &request->mirrors, error) &&
           cli_registry_access(invocation, &request->access, error) &&
           chart_options_from_flags(invocation, chart, error);
}

bool cli_kube_minor(const Invocation *invocation, int *minor, Error *error) {
    Text version = flag_text(invocation, "kube-version");
    Text rest = text_without_prefix(version, TEXT("v"));
    Text major = {0};
    Text second = {0};
    int64_t number = 0;
    if (version.length &&
        (!text_next(&rest, '.', &major) || !text_is(major, "1") || !text_next(&rest, '.', &second) ||
         !text_to_integer(text_without_suffix(second, TEXT("+")), &number) || number < 1 || number > 999)) {
        return error_set(error, "--kube-version takes a version such as 1.31, not \"%.*s\"",
                         TEXT_ARG(version));
    }
    *minor = (int)number;
    return true;
}
