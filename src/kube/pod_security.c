#include "kube/pod_security.h"

#include "base/semver.h"
#include "kube/pod.h"
#include "value/path.h"

#include <limits.h>

#define BASELINE_CAPABILITIES                                                                                \
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
#define SAFE_SYSCTLS                                                                                         \
    "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_unprivileged_port_start "               \
    "net.ipv4.tcp_syncookies net.ipv4.ping_group_range net.ipv4.ip_local_reserved_ports "                    \
    "net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl "                     \
    "net.ipv4.tcp_keepalive_probes net.ipv4.tcp_rmem net.ipv4.tcp_wmem"
#define CONFINED "RuntimeDefault Localhost"

typedef enum Place {
    IN_POD = 1,
    IN_CONTAINER = 2,
    IN_BOTH = 3
} Place;

// Fields that may be absent, false, 0 or empty, or else only one of the `allowed` strings.
static const struct {
    Place place;
    const char *pattern;
    const char *allowed;
    int since;
    bool restricted_only;
} LIMITS[] = {
    {IN_POD, "hostNetwork", "", 0, false},
    {IN_POD, "hostPID", "", 0, false},
    {IN_POD, "hostIPC", "", 0, false},
    {IN_POD, "volumes[*].hostPath", "", 0, false},
    {IN_POD, "securityContext.sysctls[*].name", SAFE_SYSCTLS, 0, false},
    {IN_CONTAINER, "securityContext.privileged", "", 0, false},
    {IN_CONTAINER, "securityContext.capabilities.add[*]", BASELINE_CAPABILITIES, 0, false},
    {IN_CONTAINER, "securityContext.procMount", "Default", 0, false},
    {IN_CONTAINER, "ports[*].hostPort", "", 0, false},
    {IN_CONTAINER, "*.httpGet.host", "", 34, false},
    {IN_CONTAINER, "*.tcpSocket.host", "", 34, false},
    {IN_CONTAINER, "lifecycle.*.httpGet.host", "", 34, false},
    {IN_BOTH, "securityContext.windowsOptions.hostProcess", "", 0, false},
    {IN_BOTH, "securityContext.appArmorProfile.type", CONFINED, 0, false},
    {IN_BOTH, "securityContext.seccompProfile.type", CONFINED, 19, false},
    {IN_BOTH, "securityContext.seLinuxOptions.type",
     "container_t container_init_t container_kvm_t container_engine_t", 0, false},
    {IN_BOTH, "securityContext.seLinuxOptions.user", "", 0, false},
    {IN_BOTH, "securityContext.seLinuxOptions.role", "", 0, false},
    {IN_CONTAINER, "securityContext.capabilities.add[*]", "NET_BIND_SERVICE", 22, true},
};

typedef struct Audit {
    Arena *arena;
    const Value *spec;
    bool is_restricted;
    int minor;
    Violations violations;
} Audit;

Text pod_security_level(const Value *namespace) {
    Text level = object_label(namespace, "pod-security.kubernetes.io/enforce");
    return text_among(level, "baseline restricted") ? level : TEXT("");
}

static void add(Audit *audit, const Value *holder, const Value *node, const char *verb, Text what) {
    for (size_t index = 0; node && index < audit->violations.count; index++) {
        if (audit->violations.items[index].node == node) {
            return;
        }
    }
    Text name = value_text_at(holder, "name");
    Text detail = text_format(audit->arena, "%s %.*s%s%.*s", verb, TEXT_ARG(what),
                              holder == audit->spec ? "" : " in the container ", TEXT_ARG(name));
    VECTOR_PUSH(audit->arena, &audit->violations, (Violation){detail, node ? node : holder});
}

static bool is_allowed(const Value *value, const char *allowed) {
    if (value_is(value, VALUE_BOOLEAN)) {
        return !value->boolean;
    }
    return value_is_empty(value) || value_integer(value, 1) == 0 ||
           (value_text(value).length && text_among(value->text, allowed));
}

static void check_limits(Audit *audit, const Value *holder, Place place) {
    for (size_t limit = 0; limit < COUNT_OF(LIMITS); limit++) {
        if (!(LIMITS[limit].place & place) || audit->minor < LIMITS[limit].since ||
            (LIMITS[limit].restricted_only && !audit->is_restricted)) {
            continue;
        }
        Values found = value_select(audit->arena, holder, LIMITS[limit].pattern);
        for (size_t index = 0; index < found.count; index++) {
            const Value *value = found.items[index];
            if (!is_allowed(value, LIMITS[limit].allowed)) {
                Text path = value_path_to(audit->arena, holder, value);
                Text said = value_text(value);
                add(audit, holder, value, "remove",
                    said.length ? text_format(audit->arena, "%.*s: %.*s", TEXT_ARG(path), TEXT_ARG(said))
                                : path);
            }
        }
    }
}

static bool is_false(const Value *value) {
    return value_is(value, VALUE_BOOLEAN) && !value->boolean;
}

// A container's own setting, or else the pod's.
static const Value *effective(const Audit *audit, const Value *container, const char *path) {
    const Value *own = value_at(container, path);
    return value_is(own, VALUE_NULL) ? value_at(audit->spec, path) : own;
}

static void check_restricted(Audit *audit, const Value *container) {
    // In a user namespace, root is not the node's root.
    bool may_be_root = audit->minor >= 35 && is_false(value_at(audit->spec, "hostUsers"));
    const Value *non_root = effective(audit, container, "securityContext.runAsNonRoot");
    if (!may_be_root &&
        (!value_true_at(non_root, "") || is_false(value_at(audit->spec, "securityContext.runAsNonRoot")))) {
        add(audit, container, NULL, "set", TEXT("securityContext.runAsNonRoot: true"));
    }
    const Value *user = effective(audit, container, "securityContext.runAsUser");
    if (!may_be_root && audit->minor >= 23 && value_integer(user, 1) == 0) {
        add(audit, container, user, "remove", TEXT("securityContext.runAsUser: 0"));
    }
    if (text_is(value_text_at(audit->spec, "os.name"), "windows")) {
        return;
    }
    if (!is_false(value_at(container, "securityContext.allowPrivilegeEscalation"))) {
        add(audit, container, NULL, "set", TEXT("securityContext.allowPrivilegeEscalation: false"));
    }
    if (audit->minor >= 22 &&
        !value_has_text(value_at(container, "securityContext.capabilities.drop"), TEXT("ALL"))) {
        add(audit, container, NULL, "set", TEXT("securityContext.capabilities.drop: [ALL]"));
    }
    if (audit->minor >= 19 && !effective(audit, container, "securityContext.seccompProfile.type")) {
        add(audit, container, NULL, "set", TEXT("securityContext.seccompProfile.type: RuntimeDefault"));
    }
}

static void check_volume_types(Audit *audit) {
    const Value *volumes = value_at(audit->spec, "volumes");
    for (size_t index = 0; index < value_length(volumes); index++) {
        const Value *volume = volumes->items[index];
        for (size_t member = 0; member < value_member_count(volume); member++) {
            Member source = volume->members[member];
            if (!value_is(source.value, VALUE_NULL) &&
                !text_among(
                    source.key,
                    "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret")) {
                add(audit, audit->spec, source.value, "remove",
                    value_path_to(audit->arena, audit->spec, source.value));
            }
        }
    }
}

static void check_app_armor(Audit *audit, const Value *annotations) {
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Member annotation = annotations->members[index];
        if (text_starts_with(annotation.key, TEXT("container.apparmor.security.beta.kubernetes.io/")) &&
            text_is(value_text(annotation.value), "unconfined")) {
            add(audit, audit->spec, annotation.value, "remove the annotation", annotation.key);
        }
    }
}

Violations pod_security_violations(Arena *arena, const Value *pod, const Value *namespace, int minor) {
    Text level = pod_security_level(namespace);
    if (!level.length) {
        return (Violations){0};
    }
    Audit audit = {arena, value_at(pod, "spec"), text_is(level, "restricted"), minor ? minor : INT_MAX, {0}};
    Semver pinned;
    if (semver_parse(object_label(namespace, "pod-security.kubernetes.io/enforce-version"), &pinned) &&
        pinned.minor < (uint64_t)audit.minor) {
        audit.minor = (int)pinned.minor;
    }
    check_limits(&audit, audit.spec, IN_POD);
    check_app_armor(&audit, value_at(pod, "metadata.annotations"));
    if (audit.is_restricted) {
        check_volume_types(&audit);
    }
    Values containers = pod_containers(arena, audit.spec);
    for (size_t index = 0; index < containers.count; index++) {
        check_limits(&audit, containers.items[index], IN_CONTAINER);
        if (audit.is_restricted) {
            check_restricted(&audit, containers.items[index]);
        }
    }
    return audit.violations;
}
