// The template functions that say where an image is pulled from: the site's registry, or the vendor's proxy.
#include "source/kots/application.h"

#include "base/file.h"
#include "source/helm/coalesce.h"

typedef enum ImagePart {
    IMAGE_NAME,
    IMAGE_REGISTRY,
    IMAGE_REPOSITORY,
} ImagePart;

static Text local_registry(const TemplateCall *call) {
    return value_text_at(((const Application *)call->context)->state, "site.local-registry");
}

// KOTS's local registry holds every image under its last name alone.
static Value *run_local_image(TemplateCall *call) {
    Text image = call->arguments[0]->text;
    Text registry = local_registry(call);
    return value_new_string(call->arena,
                            registry.length ? path_join(call->arena, registry, path_name(image)) : image);
}

static Text without_host(Text image) {
    Text host;
    Text path;
    bool has_host = text_cut(image, TEXT("/"), &host, &path) &&
                    (text_contains(host, TEXT(".")) || text_contains(host, TEXT(":")));
    return has_host ? path : image;
}

static Text through_proxy(Application *application, Text image) {
    Text proxy = kots_proxy_domain(application);
    Text host = text_slice(image, 0, text_find(image, TEXT("/")));
    if (text_equal(host, proxy) || text_equal(host, kots_registry_domain(application))) {
        return image;
    }
    Text slug = kots_license_use(application, TEXT("appSlug"));
    return text_format(application->arena, "%.*s/proxy/%.*s/%.*s", TEXT_ARG(proxy), TEXT_ARG(slug),
                       TEXT_ARG(image));
}

// Embedded Cluster's functions, which keep an image's path. A second argument says to leave the proxy out.
static Value *run_replicated_image(TemplateCall *call) {
    Text text = call->arguments[0]->text;
    Text registry = local_registry(call);
    ImagePart part = (ImagePart)call->function->variant;
    bool is_direct = call->count > 1 && call->arguments[1]->boolean;
    if (part == IMAGE_REPOSITORY) {
        text = without_host(text);
    } else if (registry.length) {
        text = part == IMAGE_NAME ? path_join(call->arena, registry, without_host(text)) : registry;
    } else if (!is_direct && text.length) {
        text = through_proxy(call->context, text);
    }
    return value_new_string(call->arena, text);
}

// A default of the chart whose HelmChart the call stands in.
static Value *run_helm_value(TemplateCall *call) {
    Location place = location_resolve(template_call_location(call));
    Text name = place.file ? kots_chart_named_at(place) : (Text){0};
    const Chart *chart = kots_chart(call->context, name, (Text){0});
    if (!chart) {
        return template_fail(call, "HelmValue needs a HelmChart around it whose chart is in the release");
    }
    Error error;
    const Value *values = coalesce_chart(call->arena, chart, NULL, NULLS_DELETE, &error);
    Text path = text_without_prefix(call->arguments[0]->text, TEXT("."));
    const Value *value = value_at(values, text_string(call->arena, path));
    if (!value) {
        return template_fail(call, "the chart %.*s has no value %.*s", TEXT_ARG(name), TEXT_ARG(path));
    }
    return value_new_string(call->arena,
                            value_is(value, VALUE_STRING) ? value->text : json_text(call->arena, value));
}

const TemplateFunction kots_image_functions[] = {
    {"LocalImageName", "s", run_local_image},
    {"ReplicatedImageName", "sb*", run_replicated_image, IMAGE_NAME},
    {"ReplicatedImageRegistry", "sb*", run_replicated_image, IMAGE_REGISTRY},
    {"ReplicatedImageRepository", "sb*", run_replicated_image, IMAGE_REPOSITORY},
    {"HelmValue", "s", run_helm_value},
    {0},
};
