// The customer's license: its fields, the login that it stands for, and what charts are told of it.
#include "source/kots/application.h"

#include "base/codec.h"
#include "source/helm/coalesce.h"
#include "value/yaml_write.h"

#define SDK_CHART "replicated"

static const Value *license_of(const Application *application) {
    return value_at(application->state, "license");
}

Text kots_license_field(const Application *application, Text name) {
    const Value *license = license_of(application);
    name = text_is(name, "licenseId") ? TEXT("licenseID") : name;
    name = text_is(name, "IsDisasterRecoverySupported") ? TEXT("isDisasterRecoverySupported") : name;
    bool is_switch =
        text_among(name, "isAirgapSupported isDisasterRecoverySupported isEmbeddedClusterDownloadEnabled "
                         "isEmbeddedClusterMultiNodeEnabled isGeoaxisSupported isGitOpsSupported "
                         "isIdentityServiceSupported isSemverRequired isSnapshotSupported "
                         "isSupportBundleUploadSupported");
    bool is_own =
        is_switch ||
        text_among(name, "appSlug channelID channelName customerEmail customerName endpoint licenseID "
                         "licenseSequence licenseType replicatedProxyDomain signature");
    const Value *value = is_own ? value_get(license, name)
                                : value_at(value_get(value_at(license, "entitlements"), name), "value");
    if (value_is(value, VALUE_BOOLEAN) || (license && is_switch)) {
        return value_true_at(value, "") ? TEXT("true") : TEXT("false");
    }
    Text text = kots_scalar(application->arena, value);
    if (text_is(name, "signature")) {
        base64_decode(application->arena, text, &text);
    }
    if (license && text_among(name, "endpoint licenseSequence")) {
        return text_or(text, text_is(name, "endpoint") ? TEXT("https://replicated.app") : TEXT("0"));
    }
    return text;
}

static Text slug(const Application *application) {
    return text_or(kots_license_field(application, TEXT("appSlug")),
                   text_or(application->request->name, TEXT("app")));
}

// Image references are built from the slug, so an empty one would make each of them a fault.
Text kots_license_use(Application *application, Text name) {
    if (!license_of(application)) {
        table_add(&application->unlicensed, text_copy(application->arena, name));
    }
    return text_is(name, "appSlug") ? slug(application) : kots_license_field(application, name);
}

void kots_report_missing_license(const Application *application) {
    Arena *arena = application->arena;
    Texts names = {0};
    for (size_t index = 0; index < application->unlicensed.count; index++) {
        VECTOR_PUSH(arena, &names, application->unlicensed.entries[index].key);
    }
    if (names.count) {
        Finding *finding = findings_add(application->findings, "required-setting",
                                        application->request->api ? SEVERITY_WARNING : SEVERITY_NOTE,
                                        "there is no license, and the release reads %s from one",
                                        text_join(arena, &names, TEXT(", ")).data);
        finding_set_fix(finding, "give it with --license FILE");
    }
}

Text kots_pull_secret_name(const Application *application) {
    return text_format(application->arena, "%.*s-registry", TEXT_ARG(slug(application)));
}

Text kots_proxy_domain(const Application *application) {
    return text_or(value_text_at(application->state, "version.replicatedProxyDomain"),
                   text_or(kots_license_field(application, TEXT("replicatedProxyDomain")),
                           TEXT("proxy.replicated.com")));
}

Text kots_registry_domain(const Application *application) {
    return text_or(value_text_at(application->state, "version.replicatedRegistryDomain"),
                   TEXT("registry.replicated.com"));
}

// The license's ID is the password of the vendor's registries.
Text kots_docker_config(const Application *application, bool with_login) {
    Arena *arena = application->arena;
    Text identifier = kots_license_field(application, TEXT("licenseID"));
    Value *config = value_new_map(arena);
    Value *logins = value_ensure_map(arena, config, "auths");
    if (with_login && identifier.length) {
        Value *login = value_new_map(arena);
        value_set_text(arena, login, "auth",
                       base64_encode(arena, text_format(arena, "LICENSE_ID:%.*s", TEXT_ARG(identifier))));
        value_put(arena, logins, kots_proxy_domain(application), login);
        value_put(arena, logins, kots_registry_domain(application), login);
    }
    Buffer json = {.arena = arena};
    json_write(&json, config, (JsonStyle){.sort_keys = true});
    return base64_encode(arena, buffer_text(&json));
}

static Value *global_values(Application *application) {
    static const char *const names[] = {"channelName", "customerEmail", "customerName", "licenseID",
                                        "licenseType"};
    Arena *arena = application->arena;
    Value *values = value_new_map(arena);
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        value_set_text(arena, values, names[index], kots_license_field(application, text_of(names[index])));
    }
    Value *fields = value_ensure_map(arena, values, "licenseFields");
    const Value *entitlements = value_at(license_of(application), "entitlements");
    for (size_t index = 0; index < value_member_count(entitlements); index++) {
        Member member = entitlements->members[index];
        if (value_is(member.value, VALUE_MAP)) {
            Value *field = value_copy(arena, member.value);
            value_set_text(arena, field, "name", member.key);
            value_put(arena, fields, member.key, field);
        }
    }
    coalesce_numbers_to_floats(fields);
    value_set_text(arena, values, "dockerconfigjson", kots_docker_config(application, true));
    return values;
}

// The SDK is a subchart that reports to the vendor, and does not start without the license.
static void add_sdk_values(const Application *application, const Chart *chart, Value *values) {
    Arena *arena = application->arena;
    if (!license_of(application) || !chart_find_subchart(chart, TEXT(SDK_CHART))) {
        return;
    }
    Value *document = value_new_map(arena);
    value_set_text(arena, document, "apiVersion", value_text_at(application->state, "licenseApiVersion"));
    value_set_text(arena, document, "kind", TEXT("License"));
    value_set(arena, document, "spec", value_copy(arena, license_of(application)));
    Buffer yaml = {.arena = arena};
    yaml_write(&yaml, document);
    Value *sdk = value_new_map(arena);
    value_set_text(arena, sdk, "license", buffer_text(&yaml));
    value_set(arena, sdk, "isAirgap",
              value_new_boolean(arena, value_true_at(application->state, "site.airgap")));
    const Value *dependency =
        value_find_item(value_at(chart->metadata, "dependencies"), "name", TEXT(SDK_CHART));
    value_put(arena, values, text_or(value_text_at(dependency, "alias"), TEXT(SDK_CHART)), sdk);
}

static bool reads_global_values(const Chart *chart) {
    bool reads = false;
    for (size_t index = 0; index < chart->templates.count && !reads; index++) {
        Text text = chart->templates.items[index].source->content;
        reads = text_contains(text, TEXT("global")) && text_contains(text, TEXT("replicated"));
    }
    for (size_t index = 0; index < chart->subcharts.count && !reads; index++) {
        reads = reads_global_values(chart->subcharts.items[index]);
    }
    return reads;
}

// As in a release that KOTS has downloaded, unless the user has given a newer license.
static bool was_served_with_license(const Application *application, const Chart *chart) {
    const Value *own = value_at(kots_find(&application->fixed, "kots.io", "License"), "spec");
    return value_text_at(chart->values, "global.replicated.licenseID").length &&
           (!license_of(application) || value_equal(own, license_of(application)));
}

Chart *kots_license_chart(Application *application, Chart *chart) {
    Arena *arena = application->arena;
    if (!reads_global_values(chart) || was_served_with_license(application, chart)) {
        return chart;
    }
    Value *values = value_new_map(arena);
    value_set(arena, value_ensure_map(arena, values, "global"), "replicated", global_values(application));
    add_sdk_values(application, chart, values);
    kots_license_use(application, TEXT("global.replicated"));
    Chart *licensed = ARENA_NEW(arena, Chart);
    *licensed = *chart;
    const Value *own = chart->values ? chart->values : value_new_map(arena);
    licensed->values =
        license_of(application) ? coalesce_overlay(arena, own, values) : coalesce_overlay(arena, values, own);
    return licensed;
}
