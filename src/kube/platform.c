#include "kube/platform.h"

const Value *platform_components(const Release *head) {
    return release_wish(head, "platform.components");
}

const Value *platform_component(const Release *head, Text name) {
    return value_get(platform_components(head), name);
}

const Value *platform_rules(const Release *head) {
    return release_wish(head, "platform.versions");
}

Release *platform_release(const Releases *releases, const Value *component) {
    Text name = value_text_at(component, "release");
    Text namespace = value_text_at(component, "namespace");
    Release *chart = releases_find(releases, name, namespace, RELEASE_CHART);
    Release *other = releases_find(releases, name, namespace, RELEASE_MANIFESTS);
    other = platform_components(other) ? NULL : other;
    return chart && (value_true_at(component, "chart") || !other) ? chart : other;
}

Text platform_version(const Release *member, const char *field) {
    if (!member) {
        return (Text){0};
    }
    const Value *fields = member->chart ? value_at(member->chart, "metadata") : member->remembered;
    return text_or(value_text_at(fields, field), value_text_at(fields, PLATFORM_VERSION));
}

Text platform_owner(const Release *member) {
    return member ? value_text_at(member->remembered, PLATFORM_OWNER) : TEXT("");
}

const char *platform_rule_kind(const Value *rule) {
    static const char *const kinds[] = {"same", "skew", "steps"};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        if (value_at(rule, kinds[index])) {
            return kinds[index];
        }
    }
    return NULL;
}

bool platform_names_cluster(Text name) {
    return text_among(name, "cluster kubernetes");
}

bool platform_step_parse(Text text, PlatformStep *step) {
    while (text_among(text_from(text, text_find_last(text, TEXT("."))), ".x .X .*")) {
        text.length -= strlen(".x");
    }
    step->numbers = 0;
    Text rest = text;
    for (Text number; text_next(&rest, '.', &number);) {
        step->numbers++;
    }
    return semver_parse(text, &step->first);
}

int platform_step_compare(const Semver *version, const PlatformStep *step) {
    Semver shortened = {.major = version->major, .minor = step->numbers > 1 ? version->minor : 0};
    return semver_compare(step->numbers > 2 ? version : &shortened, &step->first);
}
