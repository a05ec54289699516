#include "explain/events.h"
#include "explain/kinds.h"
#include "kube/health.h"
#include "kube/quantity.h"
#include "kube/selector.h"

#define NO_PROVISIONER "kubernetes.io/no-provisioner"

// A provisioner that has said nothing may just be at work for this long.
#define USUAL_PROVISIONING SECONDS(30)

static Finding *blame_claim(Inquiry *inquiry, const Object *claim, const char *reason, bool mild) {
    return inquiry_blame(inquiry, (Blame){"volume-unavailable", OUTLOOK_OPEN, .mild = mild},
                         "%s is not bound: %s", inquiry_name(inquiry, claim->id), reason);
}

static void blame_class(Inquiry *inquiry, const Object *claim, ObjectId class) {
    Blame blame = {"volume-unavailable", OUTLOOK_OPEN, inquiry_name(inquiry, class)};
    Finding *finding = inquiry_blame(inquiry, blame, "%s is not bound: its %s does not exist",
                                     inquiry_name(inquiry, claim->id), inquiry_name(inquiry, class));
    Objects classes = inquiry_list(inquiry, class);
    Texts names = {0};
    for (size_t index = 0; index < classes.count; index++) {
        VECTOR_PUSH(inquiry->arena, &names, classes.items[index]->id.name);
    }
    event_add_evidence(inquiry, finding, event_latest(inquiry, claim, "ProvisioningFailed"));
    if (names.count) {
        finding_add_evidence(finding, "the cluster has %s", inquiry_some(inquiry, &names));
    }
    finding_set_fix(finding, "create the class, or recreate the claim with a storageClassName that exists");
}

// NULL where nothing that we judge is in the way.
static const char *mismatch(Inquiry *inquiry, const Object *claim, const Object *volume) {
    const Value *wanted = value_at(claim->value, "spec");
    const Value *offered = value_at(volume->value, "spec");
    Text holder = value_text_at(offered, "claimRef.name");
    if (holder.length && (!text_equal(holder, claim->id.name) ||
                          text_is(value_text_at(volume->value, "status.phase"), "Released"))) {
        return inquiry_format(inquiry, "is %s, for the claim %.*s",
                              inquiry_quote_at(inquiry, volume->value, "status.phase"), TEXT_ARG(holder));
    }
    long double size = 0;
    long double capacity = 0;
    if (quantity_parse(value_at(wanted, "resources.requests.storage"), &size) &&
        quantity_parse(value_at(offered, "capacity.storage"), &capacity) && capacity < size) {
        return inquiry_format(inquiry, "holds %s, less than the %s requested",
                              quantity_format(inquiry->arena, capacity, true).data,
                              quantity_format(inquiry->arena, size, true).data);
    }
    const Value *modes = value_at(wanted, "accessModes");
    for (size_t index = 0; index < value_length(modes); index++) {
        if (!value_has_text(value_at(offered, "accessModes"), value_text(modes->items[index]))) {
            return inquiry_format(inquiry, "lacks the access mode %s",
                                  inquiry_quote(inquiry, value_text(modes->items[index])));
        }
    }
    if (!text_equal(text_or(value_text_at(wanted, "volumeMode"), TEXT("Filesystem")),
                    text_or(value_text_at(offered, "volumeMode"), TEXT("Filesystem")))) {
        return "has another volumeMode";
    }
    if (!text_equal(value_text_at(wanted, "storageClassName"), value_text_at(offered, "storageClassName"))) {
        return inquiry_format(inquiry, "is of the class \"%s\"",
                              inquiry_quote_at(inquiry, offered, "storageClassName"));
    }
    const Value *selector = value_at(wanted, "selector");
    return selector && !selector_matches(selector, value_at(volume->value, "metadata.labels"))
               ? "does not match the claim's selector"
               : NULL;
}

static void blame_named_volume(Inquiry *inquiry, const Object *claim, ObjectId id) {
    const Object *volume = inquiry_get(inquiry, id);
    const char *fault = volume ? mismatch(inquiry, claim, volume) : NULL;
    if (!fault) {
        fault = inquiry_lacks(inquiry, id) ? "does not exist" : "does not match it";
    }
    Finding *finding = blame_claim(
        inquiry, claim, inquiry_format(inquiry, "its %s %s", inquiry_name(inquiry, id), fault), false);
    event_add_evidence(inquiry, finding, event_latest(inquiry, claim, NULL));
    finding_set_fix(finding, "restore or correct the volume, or recreate the claim with another volumeName");
}

static void blame_no_volume(Inquiry *inquiry, const Object *claim, Text class) {
    const char *reason = class.length
                             ? inquiry_format(inquiry,
                                              "no free PersistentVolume of class %s fits it, and that "
                                              "class provisions none",
                                              inquiry_quote(inquiry, class))
                             : "it has no storage class, and no free PersistentVolume fits it";
    Finding *finding = blame_claim(inquiry, claim, reason, false);
    Objects volumes = inquiry_list(inquiry, SCOPE("", "PersistentVolume", TEXT("")));
    for (size_t index = 0; index < volumes.count && finding->evidence.count < 3; index++) {
        const Object *volume = volumes.items[index];
        const char *fault = mismatch(inquiry, claim, volume);
        if (fault && (text_equal(value_text_at(volume->value, "spec.storageClassName"), class) ||
                      (!class.length && !value_at(volume->value, "spec.claimRef")))) {
            finding_add_evidence(finding, "%s %s", inquiry_name(inquiry, volume->id), fault);
        }
    }
    finding_set_fix(finding, class.length
                                 ? "create a PersistentVolume that fits, or use a class with a provisioner"
                                 : "name a storageClassName, mark a StorageClass as the default, or "
                                   "create a PersistentVolume that fits");
}

// A class that only pairs claims with volumes made by hand, such as "manual", need not exist as an object.
static bool has_static_volume(Inquiry *inquiry, Text class) {
    Objects volumes =
        inquiry_find(inquiry, SCOPE("", "PersistentVolume", TEXT("")), "spec.storageClassName", class);
    for (size_t index = 0; index < volumes.count; index++) {
        if (!object_annotation(volumes.items[index]->value, "pv.kubernetes.io/provisioned-by").length) {
            return true;
        }
    }
    return false;
}

void explain_unbound(Inquiry *inquiry, const Object *claim) {
    Text volume = value_text_at(claim->value, "spec.volumeName");
    if (volume.length) {
        blame_named_volume(inquiry, claim, OBJECT_ID("", "PersistentVolume", TEXT(""), volume));
        return;
    }
    ObjectId id = OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""),
                            value_text_at(claim->value, "spec.storageClassName"));
    const Object *class = inquiry_get(inquiry, id);
    const Value *failure = event_latest(inquiry, claim, "ProvisioningFailed");
    bool names_class = text_starts_with(event_message(failure), TEXT("storageclass.storage.k8s.io"));
    Text provisioner = text_or(value_text_at(class ? class->value : NULL, "provisioner"),
                               object_annotation(claim->value, "volume.kubernetes.io/storage-provisioner"));
    bool lacks_class = inquiry_lacks(inquiry, id) || (!class && names_class);
    if (lacks_class && !has_static_volume(inquiry, id.name)) {
        blame_class(inquiry, claim, id);
    } else if (lacks_class || !id.name.length || text_is(provisioner, NO_PROVISIONER)) {
        blame_no_volume(inquiry, claim, id.name);
    } else if (failure && !names_class) {
        Finding *finding = blame_claim(inquiry, claim, inquiry_quote(inquiry, event_message(failure)), false);
        finding_set_fix(finding, "correct what the provisioner of %s reports", inquiry_name(inquiry, id));
    } else {
        const char *reason = inquiry_format(inquiry, "the provisioner %s%sof %s has not made its volume",
                                            inquiry_quote(inquiry, provisioner),
                                            provisioner.length ? " " : "", inquiry_name(inquiry, id));
        bool is_early = inquiry_age(inquiry, claim->value, "metadata.creationTimestamp") < USUAL_PROVISIONING;
        Finding *finding = blame_claim(inquiry, claim, reason, is_early);
        event_add_evidence(inquiry, finding,
                           event_latest(inquiry, claim, "ExternalProvisioning Provisioning"));
        finding_set_fix(finding, "check that this provisioner is installed and running");
    }
}

void explain_claim(Inquiry *inquiry, const Object *claim) {
    if (text_is(value_text_at(claim->value, "status.phase"), "Bound")) {
        return;
    }
    // The class says whether it is meant to wait for a pod.
    ObjectId class = OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""),
                               value_text_at(claim->value, "spec.storageClassName"));
    inquiry_get(inquiry, class);
    if (!health_is_settled(health_of(inquiry->arena, claim, inquiry->snapshot))) {
        explain_unbound(inquiry, claim);
    }
}

void explain_volume(Inquiry *inquiry, const Object *volume) {
    if (text_is(value_text_at(volume->value, "status.phase"), "Failed")) {
        Finding *finding = inquiry_blame(inquiry, (Blame){"volume-unavailable", OUTLOOK_OPEN},
                                         "%s has failed: %s", inquiry_name(inquiry, volume->id),
                                         inquiry_quote_at(inquiry, volume->value, "status.message"));
        finding_set_fix(finding, "save what it holds, then reclaim or delete it by hand");
    }
}
