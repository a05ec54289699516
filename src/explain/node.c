#include "explain/kinds.h"

static const struct {
    const char *type;
    const char *state;
    const char *fix;
} pressures[] = {
    {"DiskPressure", "is short of disk", "free disk on it: unused images, logs and emptyDir volumes"},
    {"MemoryPressure", "is short of memory", "move pods off it, and make their requests match what they use"},
    {"PIDPressure", "is short of process ids", "find the pod that starts too many processes"},
    {"NetworkUnavailable", "has no pod network", "check the network plugin's pod on it"},
};

static void blame_node(Inquiry *inquiry, const Object *node, const Value *condition, const char *state,
                       const char *fix) {
    Finding *finding = inquiry_blame(inquiry, (Blame){"node-not-ready", OUTLOOK_OPEN}, "%s %s: %s",
                                     inquiry_name(inquiry, node->id), state,
                                     inquiry_quote(inquiry, text_or(value_text_at(condition, "message"),
                                                                    value_text_at(condition, "reason"))));
    finding_add_evidence(finding, "%s has been %s for %s (%s)", inquiry_quote_at(inquiry, condition, "type"),
                         inquiry_quote_at(inquiry, condition, "status"),
                         inquiry_duration(inquiry, inquiry_age(inquiry, condition, "lastTransitionTime")),
                         inquiry_quote_at(inquiry, condition, "reason"));
    finding_set_fix(finding, "%s", fix);
}

void explain_node(Inquiry *inquiry, const Object *node) {
    const Value *ready = object_condition(node->value, "Ready");
    if (ready && !object_condition_holds(node->value, "Ready")) {
        bool is_silent = text_is(value_text_at(ready, "status"), "Unknown");
        blame_node(inquiry, node, ready, "is not ready",
                   is_silent ? "check that the machine runs, and that its kubelet can reach the API server"
                             : "repair what its kubelet reports; on the machine: journalctl -u kubelet");
        return;
    }
    for (size_t index = 0; index < COUNT_OF(pressures); index++) {
        if (object_condition_holds(node->value, pressures[index].type)) {
            blame_node(inquiry, node, object_condition(node->value, pressures[index].type),
                       pressures[index].state, pressures[index].fix);
        }
    }
}
