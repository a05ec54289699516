#include "check/image_facts.h"

#include "kube/mirror.h"
#include "kube/oci.h"
#include "kube/placement.h"
#include "kube/pod.h"

#define RULE "image-unavailable"
#define MOST_LISTED 8

typedef struct Judge {
    Arena *arena;
    const Facts *facts;
    Findings *findings;
    Objects nodes;
    Table warned_hosts;
    Texts unchecked; // why images were not checked, each reason once
    size_t unchecked_count;
} Judge;

// Whether a pod is sure to ask for it.
static bool is_pulled(const ImageUse *use) {
    return !use->inferred && value_integer_at(use->object->value, "spec.replicas", 1) != 0 &&
           !value_true_at(use->object->value, "spec.suspend");
}

static const ImageUse *surest_use(const Image *image) {
    for (size_t index = 0; index < image->uses.count; index++) {
        if (is_pulled(&image->uses.items[index])) {
            return &image->uses.items[index];
        }
    }
    return &image->uses.items[0];
}

// One finding for an image, however many objects use it.
static Finding *report(const Judge *judge, const Image *image, const ImageUse *use, bool certain,
                       Text fault) {
    Severity severity = certain ? SEVERITY_ERROR : SEVERITY_WARNING;
    Finding *finding = NULL;
    if (use->object) {
        finding = findings_add_about(
            judge->findings, RULE, severity, use->object, use->node, "%s the image %.*s, which %.*s",
            use->inferred ? "seems to name" : "needs", TEXT_ARG(image->name), TEXT_ARG(fault));
    } else {
        finding =
            findings_add(judge->findings, RULE, severity, "the release lists the image %.*s, which %.*s",
                         TEXT_ARG(image->name), TEXT_ARG(fault));
        finding->location = value_location(use->node);
    }
    for (size_t index = 0; index < image->uses.count && finding->evidence.count < MOST_LISTED; index++) {
        const Object *other = image->uses.items[index].object;
        if (other && other != use->object && (!index || other != image->uses.items[index - 1].object)) {
            finding_add_evidence(finding, "also used by %s",
                                 object_id_describe(judge->arena, other->id).data);
        }
    }
    return finding;
}

static void judge_spelling(const Judge *judge, const Image *image, Text registry) {
    const ImageUse *use = surest_use(image);
    Arena *arena = judge->arena;
    if (!use->valid) {
        Finding *finding = report(judge, image, use, is_pulled(use), TEXT("is not a valid reference"));
        finding_set_fix(finding, "write it as HOST/NAME:TAG, with the name in lower case and no part empty");
    } else if (registry.length && !image_is_under(arena, &use->reference, registry)) {
        Text fault = text_format(arena, "does not come from %.*s", TEXT_ARG(registry));
        Text mirror = text_format(arena, "%.*s=%.*s", TEXT_ARG(use->reference.host), TEXT_ARG(registry));
        finding_set_fix(report(judge, image, use, !use->inferred, fault),
                        "point the release at your copy of the image, or add --mirror %s",
                        text_shell_word(arena, mirror).data);
    }
}

static void judge_spellings(const Judge *judge, Text registry) {
    const Release *release = judge->facts->new_release;
    ImageUses uses = {0};
    for (size_t index = 0; !registry.length && index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        image_uses_of_pod(judge->arena, object, pod_spec(object), &uses);
    }
    image_uses_of_release(judge->arena, registry.length ? release : NULL, &uses);
    ImageUses judged = {0};
    for (size_t index = 0; index < uses.count; index++) {
        const ImageUse *use = &uses.items[index];
        if ((registry.length || !use->valid) && !image_use_is_test(use)) {
            VECTOR_PUSH(judge->arena, &judged, *use);
        }
    }
    Images images = images_group(judge->arena, &judged);
    for (size_t index = 0; index < images.count; index++) {
        judge_spelling(judge, images.items[index], registry);
    }
}

static const Object *node_with(const Judge *judge, const ImageUse *use) {
    SCRATCH(scratch);
    // A node lists an image by its tag and by its digest, never by both at once.
    ImageReference listed = use->reference;
    listed.tag = listed.digest.length ? (Text){0} : listed.tag;
    Text name = image_format(scratch, &listed);
    for (size_t index = 0; index < judge->nodes.count; index++) {
        Texts images = node_images(scratch, judge->nodes.items[index]);
        if (texts_contain(&images, name) || texts_contain(&images, use->written)) {
            return judge->nodes.items[index];
        }
    }
    return NULL;
}

static bool is_always_pulled(const ImageUse *use) {
    Text policy = value_text_at(use->container, "imagePullPolicy");
    return policy.length ? text_is(policy, "Always") : text_is(use->reference.tag, "latest");
}

static void judge_missing(const Judge *judge, const Image *image) {
    const ImageUse *use = surest_use(image);
    const Object *node = node_with(judge, use);
    bool is_cached = node && !is_always_pulled(use);
    Finding *finding =
        report(judge, image, use, is_pulled(use) && !is_cached, TEXT("is not in its registry"));
    finding_set_label(finding, "not found in %.*s", TEXT_ARG(use->reference.host));
    if (node) {
        finding_add_evidence(finding, "the node %.*s has a copy, %s", TEXT_ARG(node->id.name),
                             is_cached ? "but a node without one cannot start the pod"
                                       : "but the pull policy is Always, so it is not used");
    }
    finding_set_fix(finding, "push the image to %.*s or correct its name and tag,\nor turn off what needs it",
                    TEXT_ARG(use->reference.host));
}

static bool is_served(const Texts *platforms, Text wanted) {
    for (size_t index = 0; index < platforms->count; index++) {
        if (platform_serves(platforms->items[index], wanted)) {
            return true;
        }
    }
    return false;
}

// Says whether it found a fault.
static bool judge_platforms(const Judge *judge, const ImageAnswer *answer, const ImageUse *use) {
    Arena *arena = judge->arena;
    const Value *pod = pod_template(use->object);
    bool is_daemon = object_is(use->object, "DaemonSet.apps");
    Texts lacking = {0};
    bool runs_somewhere = false;
    for (size_t index = 0; pod && index < judge->nodes.count; index++) {
        const Object *node = judge->nodes.items[index];
        Text platform = node_platform(arena, node);
        bool served = is_served(&answer->platforms, platform);
        if ((served ? runs_somewhere : texts_contain(&lacking, platform)) ||
            placement_obstacle(arena, pod, use->object->id.namespace, node, NULL).kind <= OBSTACLE_TAINT) {
            continue;
        }
        runs_somewhere = runs_somewhere || served;
        if (!served) {
            VECTOR_PUSH(arena, &lacking, platform);
        }
    }
    if (!lacking.count) {
        return false;
    }
    Text needed = text_join(arena, &lacking, TEXT(" and "));
    Text fault = text_format(arena, "is not built for the %s nodes that it may run on", needed.data);
    bool are_all = snapshot_presence(judge->facts->cluster, OBJECT_ID("", "Node", TEXT(""), TEXT(""))) ==
                   PRESENCE_ABSENT;
    Finding *finding = report(judge, answer->image, use,
                              is_pulled(use) && (is_daemon || (are_all && !runs_somewhere)), fault);
    finding_set_label(finding, "built for %s", text_join(arena, &answer->platforms, TEXT(", ")).data);
    finding_set_fix(finding,
                    "push the image for %s too,\nor keep the pods off those nodes with a nodeSelector on "
                    "kubernetes.io/arch",
                    needed.data);
    return true;
}

static void leave_unchecked(Judge *judge, const ImageAnswer *answer) {
    judge->unchecked_count++;
    if (judge->unchecked.count < MOST_LISTED && !texts_contain(&judge->unchecked, answer->detail)) {
        VECTOR_PUSH(judge->arena, &judge->unchecked, answer->detail);
    }
}

// Nodes often reach what we cannot. But where all else comes from a mirror, they are unlikely to.
static void judge_unreachable(Judge *judge, const ImageAnswer *answer) {
    const ImageFacts *known = judge->facts->images;
    const ImageUse *use = surest_use(answer->image);
    Text host = use->reference.host;
    if (!judge->facts->cluster || table_get(&known->hosts_in_use, host) ||
        (!is_pulled(use) && !known->mirror.length)) {
        leave_unchecked(judge, answer);
        return;
    }
    Finding *finding = known->mirror.length ? NULL : table_get(&judge->warned_hosts, host);
    if (finding) {
        finding_add_evidence(finding, "the same goes for %.*s", TEXT_ARG(answer->image->name));
        return;
    }
    finding = report(judge, answer->image, use, is_pulled(use) && known->mirror.length,
                     TEXT("is in a registry that cannot be reached from here and that no running pod uses"));
    table_put(&judge->warned_hosts, host, finding);
    finding_add_evidence(finding, "%.*s", TEXT_ARG(answer->detail));
    if (known->mirror.length) {
        finding_set_label(finding, "the release's other images come from %.*s", TEXT_ARG(known->mirror));
    }
    Text mirror = text_format(judge->arena, "%.*s=%.*s", TEXT_ARG(host),
                              TEXT_ARG(text_or(known->mirror, TEXT("MIRROR"))));
    finding_set_fix(finding,
                    "copy the image to a registry that the nodes reach, and add --mirror %s,\n"
                    "or if they do reach this one, add --skip-registry %s",
                    text_shell_word(judge->arena, mirror).data, text_shell_word(judge->arena, host).data);
}

static void judge_answer(Judge *judge, const ImageAnswer *answer) {
    const Image *image = answer->image;
    if (answer->state == IMAGE_MISSING) {
        judge_missing(judge, image);
    } else if (answer->state == IMAGE_UNREACHABLE) {
        judge_unreachable(judge, answer);
    } else if (answer->secrets_refused) {
        Text fault = TEXT("its registry does not give to the pod's pull secrets");
        finding_set_fix(report(judge, image, surest_use(image), false, fault),
                        "renew the login in the pull secret, and check the image's name");
    } else if (answer->state == IMAGE_UNKNOWN) {
        leave_unchecked(judge, answer);
    }
    for (size_t index = 0; answer->platforms.count && index < image->uses.count; index++) {
        const ImageUse *use = &image->uses.items[index];
        if (!use->inferred && judge_platforms(judge, answer, use)) {
            return;
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    const ImageFacts *known = facts->images;
    Judge judge = {scratch, facts, findings, .warned_hosts = {.arena = scratch}};
    judge_spellings(&judge, known ? known->registry : (Text){0});
    if (!known) {
        return;
    }
    judge.nodes = snapshot_list(scratch, facts->cluster, OBJECT_ID("", "Node", TEXT(""), TEXT("")));
    for (size_t index = 0; index < known->answers.count; index++) {
        judge_answer(&judge, known->answers.items[index]);
    }
    if (judge.unchecked_count) {
        Finding *finding = findings_add(
            findings, RULE, SEVERITY_NOTE, "%zu new image%s could not be checked: %.*s",
            judge.unchecked_count, text_plural(judge.unchecked_count), TEXT_ARG(judge.unchecked.items[0]));
        for (size_t index = 1; index < judge.unchecked.count; index++) {
            finding_add_evidence(finding, "%.*s", TEXT_ARG(judge.unchecked.items[index]));
        }
    }
}

const Rule image_unavailable_rule = {
    .id = "image-unavailable",
    .summary = "An image cannot be pulled.",
    .explanation =
        "Every new image, those of hooks and init containers too, is looked up in its registry with the pods' pull secrets and your own logins. One that is not there, or is not built for the nodes, is an error. It is a warning where a node has a copy, or where the image was only inferred from an argument, a variable or a custom resource. A registry that cannot be asked is a note; but if no running pod uses it, that is a warning, and an error where the release's other images come from a mirror. With no network, an invalid reference is an error, and so is any image from outside --registry. `check` asks registries only with --check-images.",
    .example =
        "A new version turns on a component whose hook needs an image that nobody carried to the air-gapped site.",
    .remedy =
        "Push the image, correct its name, redirect it with --mirror, or turn the component off. Name a registry that only the nodes can reach with --skip-registry.",
    .check = check,
};
