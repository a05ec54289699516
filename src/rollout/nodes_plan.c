#include "rollout/nodes.h"

#include "kube/machine_template.h"

// A patch, and the object as it will be with it.
typedef struct Edit {
    Arena *arena;
    Value *patch;
    Value *result;
} Edit;

static Edit edit_of(Arena *arena, const Object *object) {
    return (Edit){arena, value_new_map(arena), value_copy(arena, object->value)};
}

static void edit_set(Edit *edit, const char *parent, const char *key, Value *value) {
    if (value && !value_equal(value_at(value_at(edit->result, parent), key), value)) {
        value_set(edit->arena, value_ensure_map(edit->arena, edit->patch, parent), key, value);
        value_set(edit->arena, value_ensure_map(edit->arena, edit->result, parent), key, value);
    }
}

static void edit_version(Edit *edit, const Object *object, Text version) {
    Text path = text_of(pool_version_path(object));
    const char *parent = text_string(edit->arena, text_without_suffix(path, TEXT(".version")));
    edit_set(edit, parent, "version", value_new_string(edit->arena, version));
}

static void edit_strategy(Edit *edit, const char *strategy, Value *surge, Value *unavailable) {
    if (surge || unavailable) {
        const char *rolling = text_format(edit->arena, "%s.rollingUpdate", strategy).data;
        edit_set(edit, strategy, "type", value_new_string(edit->arena, TEXT("RollingUpdate")));
        edit_set(edit, rolling, "maxSurge", surge);
        edit_set(edit, rolling, "maxUnavailable", unavailable);
    }
}

// With no extra machine, one has to be allowed to go.
static Value *unavailable_for(const NodesPlan *plan, int64_t present) {
    const NodesOptions *options = plan->options;
    bool is_zero = options->max_surge && value_integer(options->max_surge, 1) == 0;
    return !options->max_unavailable && is_zero && present <= 0 ? value_new_integer(plan->arena, 1)
                                                                : options->max_unavailable;
}

// A control plane takes 0 or 1.
static Value *control_plane_surge(const NodesPlan *plan) {
    const Value *given = plan->options->control_plane_max_surge ? plan->options->control_plane_max_surge
                                                                : plan->options->max_surge;
    return given ? value_new_integer(plan->arena, value_integer(given, 1) > 0) : NULL;
}

static Task *add_task(NodesPlan *plan, const Object *live, Value *body, const Object *result) {
    const ApiKind *kind = discovery_find(plan->discovery, result->id.group,
                                         api_version_version(result->api_version), result->id.kind);
    Task *task = task_new(plan->arena, kind, live, body, live != NULL);
    task->change.wanted = result;
    task->change.result = result->value;
    VECTOR_PUSH(plan->arena, &plan->changes, &task->change);
    return task;
}

static const Object *planned_or_live(const NodesPlan *plan, ObjectId id) {
    for (size_t index = 0; index < plan->changes.count; index++) {
        if (object_id_equal(plan->changes.items[index]->id, id)) {
            return plan->changes.items[index]->wanted;
        }
    }
    return snapshot_get(plan->cluster, id);
}

// A setting that starts with "POOL:" is for that pool alone.
static Text setting_pool(Text setting) {
    size_t colon = text_find(setting, TEXT(":"));
    return colon < text_find(setting, TEXT("=")) ? text_slice(setting, 0, colon) : TEXT("");
}

static bool apply_settings(const NodesPlan *plan, const Object *pool, Value *spec, Error *error) {
    const Texts *settings = &plan->options->template_settings;
    for (size_t index = 0; index < settings->count; index++) {
        Text name = setting_pool(settings->items[index]);
        if ((!name.length || text_equal(name, pool->id.name)) &&
            !setting_apply(plan->arena, value_ensure_map(plan->arena, spec, "template.spec"),
                           text_from(settings->items[index], name.length ? name.length + 1 : 0), error)) {
            return error_wrap(error, "--template-set");
        }
    }
    return true;
}

// One that an interrupted run, or another pool, has made already is used again.
static bool plan_template(NodesPlan *plan, const Object *pool, Leg *leg, Edit *edit, Error *error) {
    const Object *current = snapshot_get(plan->cluster, pool_template(pool));
    if (!current) {
        bool is_unread = plan->options->template_settings.count && pool_template(pool).name.length &&
                         snapshot_presence(plan->cluster, pool_template(pool)) != PRESENCE_ABSENT;
        return !is_unread ||
               error_set(error, "cannot read %s", object_id_describe(plan->arena, pool_template(pool)).data);
    }
    Value *spec = value_copy(plan->arena, value_at(current->value, "spec"));
    spec = spec ? spec : value_new_map(plan->arena);
    if (!apply_settings(plan, pool, spec, error)) {
        return false;
    }
    if (value_is_empty(spec) || value_equal(spec, value_at(current->value, "spec"))) {
        return true;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        Object *made = object_new(plan->arena, machine_template_derive(plan->arena, current, spec,
                                                                       plan->options->version, attempt));
        reader_get(plan->reader, made->id);
        if (!reader_finish(plan->reader, error)) {
            return false;
        }
        const Object *taken = planned_or_live(plan, made->id);
        if (!taken || attempt || value_equal(value_at(taken->value, "spec"), spec)) {
            leg->template = taken ? NULL : add_task(plan, NULL, made->value, made);
            edit_set(edit, pool_template_path(pool), "name", value_new_string(plan->arena, made->id.name));
            break;
        }
    }
    return true;
}

static void list_replaced(NodesPlan *plan, const Pool *pool, bool is_all, Leg *leg) {
    for (size_t index = 0; index < pool->machines.count; index++) {
        if (is_all || !pool->machines.items[index].is_current) {
            VECTOR_PUSH(plan->arena, &leg->replaced, pool->machines.items[index].object->id.name);
        }
    }
}

static void finish_leg(NodesPlan *plan, const Object *live, Leg *leg, const Edit *edit) {
    leg->object = object_new(plan->arena, edit->result);
    leg->from = pool_version(live);
    leg->patch = value_member_count(edit->patch) ? add_task(plan, live, edit->patch, leg->object) : NULL;
    VECTOR_PUSH(plan->arena, &plan->legs, *leg);
}

static bool plan_pool(NodesPlan *plan, const Pool *pool, Error *error) {
    const Object *live = pool->object;
    Edit edit = edit_of(plan->arena, live);
    Leg leg = {0};
    edit_version(&edit, live, plan->options->version);
    // A control plane that is through is not rolled again for the sake of the workers' settings.
    bool is_through = is_control_plane(live->id) && !value_member_count(edit.patch) &&
                      pool_health(plan->arena, pool).state == HEALTH_READY;
    if (!is_through && !plan_template(plan, live, &leg, &edit, error)) {
        return false;
    }
    list_replaced(plan, pool, value_member_count(edit.patch) > 0, &leg);
    bool rolls = leg.replaced.count || value_member_count(edit.patch);
    if (rolls && !is_control_plane(live->id)) {
        edit_strategy(&edit, pool_strategy_path(live), plan->options->max_surge,
                      unavailable_for(plan, pool_max_unavailable(live)));
    } else if (rolls && pool_template(live).name.length) {
        edit_strategy(&edit, pool_strategy_path(live), control_plane_surge(plan), NULL);
    }
    finish_leg(plan, live, &leg, &edit);
    return true;
}

static bool edit_variables(Edit *edit, const Texts *settings, Error *error) {
    Arena *arena = edit->arena;
    const Value *present = value_at(edit->result, "spec.topology.variables");
    Value *variables = value_is(present, VALUE_LIST) ? value_copy(arena, present) : value_new_list(arena);
    for (size_t index = 0; index < settings->count; index++) {
        Text setting = settings->items[index];
        Text name = text_slice(setting, 0, strcspn(text_string(arena, setting), ".[="));
        Value *variable = value_find_item(variables, "name", name);
        if (!variable) {
            variable = value_new_map(arena);
            value_set_text(arena, variable, "name", name);
            value_push(arena, variables, variable);
        }
        if (!name.length || !text_contains(setting, TEXT("="))) {
            return error_set(error, "--set-variable takes NAME=VALUE, not \"%.*s\"", TEXT_ARG(setting));
        }
        if (!setting_apply(arena, variable,
                           text_format(arena, "value%.*s", TEXT_ARG(text_from(setting, name.length))),
                           error)) {
            return error_wrap(error, "--set-variable %.*s", TEXT_ARG(name));
        }
    }
    edit_set(edit, "spec.topology", "variables", settings->count ? variables : NULL);
    return true;
}

static bool plan_topology(NodesPlan *plan, Error *error) {
    const NodesOptions *options = plan->options;
    const Object *live = plan->fleet->cluster;
    if (options->pool.length || options->template_settings.count || options->control_plane_max_surge) {
        return error_set(
            error,
            "the cluster %.*s has a managed topology, so its ClusterClass decides the templates, the order of its pools "
            "and the control plane's surge: leave out --pool, --template-set and --control-plane-max-surge. "
            "--set-variable sets an image that the class takes from a variable",
            TEXT_ARG(live->id.name));
    }
    Edit edit = edit_of(plan->arena, live);
    Leg leg = {0};
    edit_version(&edit, live, options->version);
    if (!edit_variables(&edit, &options->variable_settings, error)) {
        return false;
    }
    Value *pools = value_copy(plan->arena, value_at(live->value, "spec.topology.workers.machineDeployments"));
    for (size_t index = 0; index < value_length(pools); index++) {
        Edit entry = {plan->arena, value_new_map(plan->arena), pools->items[index]};
        edit_strategy(&entry, is_v1beta1(live) ? "strategy" : "rollout.strategy", options->max_surge,
                      unavailable_for(plan, 0));
    }
    edit_set(&edit, "spec.topology.workers", "machineDeployments", pools);
    for (size_t index = 0; index < plan->fleet->pools.count; index++) {
        const Pool *pool = plan->fleet->pools.items[index];
        list_replaced(plan, pool, !text_equal(pool_version(pool->object), options->version), &leg);
        if (is_control_plane(pool->object->id) && options->max_surge &&
            !value_integer(options->max_surge, 1) && pool_max_surge(pool->object) &&
            !text_equal(pool_version(pool->object), options->version)) {
            findings_add_about(&plan->findings, "node-rollout", SEVERITY_WARNING, pool->object, NULL,
                               "will still have one extra machine: its ClusterClass decides that")
                ->fix =
                TEXT("set maxSurge: 0 in the class's control plane template, with three replicas or more");
        }
    }
    finish_leg(plan, live, &leg, &edit);
    return true;
}

static bool has_pool(const Fleet *fleet, Text name, bool workers_only) {
    for (size_t index = 0; index < fleet->pools.count; index++) {
        ObjectId id = fleet->pools.items[index]->object->id;
        if (text_equal(id.name, name) && !(workers_only && is_control_plane(id))) {
            return true;
        }
    }
    return !name.length;
}

// One pool of workers does not start either while the control plane is on its way to the version.
static void await_control_plane(NodesPlan *plan, const Pool *pool) {
    if (is_control_plane(pool->object->id) &&
        text_equal(pool_version(pool->object), plan->options->version) &&
        pool_health(plan->arena, pool).state == HEALTH_PROGRESSING) {
        Leg leg = {.object = pool->object, .from = plan->options->version};
        list_replaced(plan, pool, false, &leg);
        VECTOR_PUSH(plan->arena, &plan->legs, leg);
    }
}

static bool plan_legs(NodesPlan *plan, Error *error) {
    const NodesOptions *options = plan->options;
    const Fleet *fleet = plan->fleet;
    if (!has_pool(fleet, options->pool, true)) {
        return error_set(error, "the cluster %.*s has no MachineDeployment %.*s", TEXT_ARG(fleet->name),
                         TEXT_ARG(options->pool));
    }
    for (size_t index = 0; index < options->template_settings.count; index++) {
        Text name = setting_pool(options->template_settings.items[index]);
        if (!has_pool(fleet, name, false)) {
            return error_set(error, "--template-set: the cluster %.*s has no pool %.*s",
                             TEXT_ARG(fleet->name), TEXT_ARG(name));
        }
    }
    if (pool_version(fleet->cluster).length) {
        return plan_topology(plan, error);
    }
    if (options->variable_settings.count) {
        return error_set(error,
                         "the cluster %.*s has no managed topology, and so no variables: use --template-set",
                         TEXT_ARG(fleet->name));
    }
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Pool *pool = fleet->pools.items[index];
        bool is_chosen = !options->pool.length || (text_equal(options->pool, pool->object->id.name) &&
                                                   !is_control_plane(pool->object->id));
        if (is_chosen && !plan_pool(plan, pool, error)) {
            return false;
        }
        if (!is_chosen) {
            await_control_plane(plan, pool);
        }
    }
    return true;
}

static bool read_fleet(NodesPlan *plan, Error *error) {
    const FleetQuery *query = &plan->options->query;
    fleet_ask(plan->reader, query->namespace);
    reader_list(plan->reader, OBJECT_ID(CLUSTER_API, "MachinePool", query->namespace, TEXT("")), TEXT(""),
                TEXT(""));
    if (!reader_finish(plan->reader, error)) {
        return false;
    }
    ObjectIds scopes = fleet_scopes(plan->arena, plan->cluster, query->namespace);
    for (size_t index = 0; index < scopes.count; index++) {
        Refusal refusal = reader_refusal(plan->reader, scopes.items[index]);
        if (refusal.status) {
            return error_set(error, "cannot read the cluster's machines: %.*s", TEXT_ARG(refusal.message));
        }
    }
    Fleets fleets = fleets_of(plan->arena, plan->cluster, query->namespace, query->stuck_after);
    plan->fleet = fleets_find(&fleets, query->namespace, query->name);
    if (!plan->fleet || (!plan->fleet->pools.count && !pool_version(plan->fleet->cluster).length)) {
        error_set(error, "there is no cluster %.*s with machines in the namespace %.*s",
                  TEXT_ARG(query->name), TEXT_ARG(query->namespace));
        return false;
    }
    for (size_t index = 0; index < plan->fleet->pools.count; index++) {
        fleet_ask_templates(plan->reader, plan->fleet->pools.items[index]->object);
    }
    fleet_ask_templates(plan->reader, plan->fleet->cluster);
    return reader_finish(plan->reader, error);
}

bool nodes_plan(NodesPlan *plan, Error *error) {
    plan->cluster = snapshot_new(plan->arena);
    plan->cluster->discovery = plan->discovery;
    plan->reader = reader_new(plan->arena, plan->api, plan->cluster);
    plan->redactor = redactor_new(plan->arena);
    plan->findings = (Findings){.arena = plan->arena};
    if (!read_fleet(plan, error) || !plan_legs(plan, error)) {
        return false;
    }
    nodes_plan_check(plan);
    return true;
}
