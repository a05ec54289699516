#include "rollout/image_lookup.h"

#include "base/parallel.h"
#include "check/image_facts.h"
#include "kube/mirror.h"
#include "kube/pod.h"
#include "net/api_list.h"
#include "rollout/surroundings.h"

// All hosts are tried at once, so those that are out of reach cost less than two seconds together.
#define CONTACT_TIMEOUT 1800
#define CONTACTS_AT_ONCE 256
#define LOOKUPS_AT_ONCE 12
// Enough to see which registries a cluster uses, without reading all of a large one.
#define MOST_PODS 1000

typedef struct Question {
    ImageAnswer answer;
    Arena *arena; // for the thread that asks
    Repository repository;
} Question;

typedef struct Lookup {
    Arena *arena;
    const ImageOptions *options;
    Api *api;
    Reader *reader;
    const Facts *facts; // any of them: for the graph and the cluster
    Registries *registries;
    VECTOR(Question *) questions;
    Table hosts;     // of every image of the graph
    Texts platforms; // of the nodes
    Table in_use;
} Lookup;

static bool is_asked(const Lookup *lookup, const ImageReference *reference) {
    const ImageOptions *options = lookup->options;
    for (size_t index = 0; index < options->skipped.count; index++) {
        if (image_is_under(lookup->arena, reference, options->skipped.items[index])) {
            return false;
        }
    }
    return !options->registry.length || image_is_under(lookup->arena, reference, options->registry);
}

static bool is_never_pulled(const Image *image) {
    for (size_t index = 0; index < image->uses.count; index++) {
        if (!text_is(value_text_at(image->uses.items[index].container, "imagePullPolicy"), "Never")) {
            return false;
        }
    }
    return true;
}

static void add_questions(Lookup *lookup, const Facts *facts, ImageFacts *known) {
    Arena *arena = lookup->arena;
    Images images = images_arriving(arena, facts);
    for (size_t index = 0; index < images.count; index++) {
        const Image *image = images.items[index];
        const ImageReference *reference = &image->uses.items[0].reference;
        if (!is_asked(lookup, reference) || is_never_pulled(image)) {
            continue;
        }
        Question *question = ARENA_NEW(arena, Question);
        *question = (Question){{image}, arena_new(), repository_open(lookup->registries, reference)};
        arena_adopt(arena, question->arena);
        table_add(&lookup->hosts, reference->host);
        VECTOR_PUSH(arena, &lookup->questions, question);
        VECTOR_PUSH(arena, &known->answers, &question->answer);
    }
}

// As it will be. What the releases do not hold is asked of the cluster, and is there after reader_finish.
static const Value *find_object(const Lookup *lookup, ObjectId id, bool in_releases) {
    const Releases *graph = lookup->facts->graph;
    for (size_t index = 0; in_releases && index < graph->count; index++) {
        const Object *object = release_find(graph->items[index], id);
        if (object) {
            return object->value;
        }
    }
    if (lookup->reader && id.name.length) {
        reader_get(lookup->reader, id);
    }
    const Object *live = snapshot_get(lookup->facts->cluster, id);
    return live ? live->value : NULL;
}

// A pod that names no pull secret gets its account's.
static const Value *pull_secrets_of(const Lookup *lookup, const ImageUse *use) {
    Text name = text_or(value_text_at(use->pod, "serviceAccountName"), TEXT("default"));
    ObjectId account = OBJECT_ID("", "ServiceAccount", use->object->id.namespace, name);
    const Value *secrets = value_at(use->pod, "imagePullSecrets");
    if (!value_length(secrets)) {
        secrets = value_at(find_object(lookup, account, true), "imagePullSecrets");
    }
    return value_length(secrets) ? secrets
                                 : value_at(find_object(lookup, account, false), "imagePullSecrets");
}

static void collect_logins(const Lookup *lookup, Question *question) {
    Arena *arena = lookup->arena;
    Repository *repository = &question->repository;
    const ImageUses *uses = &question->answer.image->uses;
    Table seen = {.arena = arena};
    Logins logins = {0};
    for (size_t index = 0; index < uses->count; index++) {
        const ImageUse *use = &uses->items[index];
        const Value *secrets = use->pod ? pull_secrets_of(lookup, use) : NULL;
        for (size_t position = 0; position < value_length(secrets); position++) {
            Text name = value_text_at(value_item(secrets, position), "name");
            ObjectId id = OBJECT_ID("", "Secret", use->object->id.namespace, name);
            if (table_add(&seen, object_id_key(arena, id))) {
                logins_from_secret(arena, find_object(lookup, id, true), &logins);
            }
        }
    }
    repository->logins = (Logins){0};
    for (size_t index = 0; index < logins.count; index++) {
        if (login_matches(&logins.items[index], repository->host, repository->name)) {
            VECTOR_PUSH(arena, &repository->logins, logins.items[index]);
        }
    }
}

static bool read_cluster(Lookup *lookup, Error *error) {
    ObjectId scope = OBJECT_ID("", "Node", TEXT(""), TEXT(""));
    if (lookup->reader) {
        reader_list_some(lookup->reader, scope, TEXT(""), TEXT(""), MOST_NODES);
    }
    // The first round asks for accounts, the second for their secrets, and the third has both.
    for (int round = 0; round < 3; round++) {
        for (size_t index = 0; index < lookup->questions.count; index++) {
            collect_logins(lookup, lookup->questions.items[index]);
        }
        if (lookup->reader && !reader_finish(lookup->reader, error)) {
            return false;
        }
    }
    Objects nodes = snapshot_list(lookup->arena, lookup->facts->cluster, scope);
    for (size_t index = 0; index < nodes.count; index++) {
        Text platform = node_platform(lookup->arena, nodes.items[index]);
        if (platform.length && !texts_contain(&lookup->platforms, platform)) {
            VECTOR_PUSH(lookup->arena, &lookup->platforms, platform);
        }
    }
    return true;
}

static bool contact(size_t index, void *context, Error *error) {
    const Lookup *lookup = context;
    (void)registries_contact(lookup->registries, lookup->hosts.entries[index].key, error);
    return true;
}

// A mirror may hold an index without the images of every platform in it.
static bool is_hollow(const Lookup *lookup, Question *question, const Descriptor *entry) {
    for (size_t index = 0; index < lookup->platforms.count; index++) {
        if (platform_serves(entry->platform, lookup->platforms.items[index])) {
            Error ignored;
            return !repository_manifest(question->arena, &question->repository, entry->digest, &ignored) &&
                   question->repository.fault == REGISTRY_MISSING;
        }
    }
    return false;
}

static void read_platforms(const Lookup *lookup, Question *question, const OciManifest *manifest) {
    Arena *arena = question->arena;
    Texts *platforms = &question->answer.platforms;
    for (size_t index = 0; index < manifest->manifests.count; index++) {
        const Descriptor *entry = &manifest->manifests.items[index];
        if (!text_starts_with(entry->platform, TEXT("unknown")) && !is_hollow(lookup, question, entry)) {
            VECTOR_PUSH(arena, platforms, entry->platform);
        }
    }
    if (manifest->is_index && !platforms->count) {
        question->answer.state = IMAGE_MISSING;
    }
    Error ignored;
    Text platform = {0};
    if (!manifest->is_index &&
        repository_platform(arena, &question->repository, manifest, &platform, &ignored)) {
        VECTOR_PUSH(arena, platforms, platform);
    }
}

static bool ask(size_t index, void *context, Error *error) {
    const Lookup *lookup = context;
    Question *question = lookup->questions.items[index];
    Repository *repository = &question->repository;
    ImageAnswer *answer = &question->answer;
    Text selector = image_selector(&answer->image->uses.items[0].reference);
    bool reached = registries_contact(lookup->registries, repository->host, error);
    const OciManifest *manifest =
        reached ? repository_manifest(question->arena, repository, selector, error) : NULL;
    size_t secrets = repository->logins.count;
    if (manifest) {
        answer->state = IMAGE_FOUND;
        answer->secrets_refused = secrets && repository->refused >= secrets && !repository->anonymous;
        if (lookup->platforms.count) {
            read_platforms(lookup, question, manifest);
        }
        return true;
    }
    answer->detail = text_copy(question->arena, text_of(error->message));
    answer->secrets_refused = secrets && reached && repository->fault == REGISTRY_DENIED;
    answer->state = repository->fault == REGISTRY_MISSING ? IMAGE_MISSING : IMAGE_UNKNOWN;
    // A host that answered at first and then fell silent is slow, not out of reach.
    if (!reached && !registries_answered(lookup->registries, repository->host)) {
        answer->state = IMAGE_UNREACHABLE;
    }
    return true;
}

// Of the images that pods are sure to pull, new or not: one of these hosts may be the site's mirror.
static Texts private_hosts(const Lookup *lookup) {
    Images images = images_of_releases(lookup->arena, lookup->facts->graph);
    Texts hosts = {0};
    for (size_t index = 0; index < images.count; index++) {
        const ImageUse *use = &images.items[index]->uses.items[0];
        Text host = use->reference.host;
        if (use->valid && !use->inferred && !image_host_is_public(host) && !texts_contain(&hosts, host) &&
            is_asked(lookup, &use->reference)) {
            VECTOR_PUSH(lookup->arena, &hosts, host);
        }
    }
    return hosts;
}

static void note_host(Lookup *lookup, Text image) {
    SCRATCH(scratch);
    ImageReference reference;
    if (image_parse(scratch, image, &reference) && !table_get(&lookup->in_use, reference.host)) {
        table_add(&lookup->in_use, text_copy(lookup->arena, reference.host));
    }
}

static void note_spec(Lookup *lookup, const Value *spec) {
    SCRATCH(scratch);
    Values containers = pod_containers(scratch, spec);
    for (size_t index = 0; index < containers.count; index++) {
        note_host(lookup, value_text_at(containers.items[index], "image"));
    }
}

static void note_pod(Value *pod, void *context) {
    note_spec(context, value_at(pod, "spec"));
}

static void end_of_pods(const ApiResponse *last, bool complete, void *context) {
    (void)last;
    (void)complete;
    (void)context;
}

static void read_hosts_in_use(Lookup *lookup) {
    const Snapshot *cluster = lookup->facts->cluster;
    Objects objects = snapshot_all(lookup->arena, cluster);
    for (size_t index = 0; index < objects.count; index++) {
        const Object *object = objects.items[index];
        Texts images = object_is(object, "Node") ? node_images(lookup->arena, object) : (Texts){0};
        for (size_t position = 0; position < images.count; position++) {
            note_host(lookup, images.items[position]);
        }
        // A webhook may rewrite the images of pods, and then only their workloads show what works.
        if (value_integer_at(object->value, "status.readyReplicas", 0) ||
            value_integer_at(object->value, "status.numberReady", 0)) {
            note_spec(lookup, pod_spec(object));
        }
    }
    // The user may have rights in the release's namespace alone.
    Text namespaces[] = {TEXT(""), lookup->facts->new_release->namespace};
    const ApiKind *pods = discovery_find(cluster->discovery, TEXT(""), TEXT("v1"), TEXT("Pod"));
    for (size_t index = 0; pods && index < COUNT_OF(namespaces); index++) {
        ApiQuery query = {pods, namespaces[index], .fields = TEXT("status.phase=Running")};
        api_list(lookup->api, &(ApiList){query, MOST_PODS, NULL, note_pod, end_of_pods, lookup});
    }
    api_finish(lookup->api);
}

// Gives the mirror, if there is one.
static Text ask_all(Lookup *lookup) {
    Texts candidates = lookup->api ? private_hosts(lookup) : (Texts){0};
    for (size_t index = 0; index < candidates.count; index++) {
        table_add(&lookup->hosts, candidates.items[index]);
    }
    Error ignored;
    (void)parallel_run(&(Parallel){lookup->hosts.count, CONTACTS_AT_ONCE, contact, lookup}, &ignored);
    (void)parallel_run(&(Parallel){lookup->questions.count, LOOKUPS_AT_ONCE, ask, lookup}, &ignored);
    for (size_t index = 0; lookup->api && index < lookup->questions.count; index++) {
        if (lookup->questions.items[index]->answer.state == IMAGE_UNREACHABLE) {
            read_hosts_in_use(lookup);
            break;
        }
    }
    for (size_t index = 0; index < candidates.count; index++) {
        if (registries_answered(lookup->registries, candidates.items[index])) {
            return candidates.items[index];
        }
    }
    return (Text){0};
}

bool image_lookup(Arena *arena, const ImageOptions *options, Api *api, Reader *reader, Facts *const *facts,
                  size_t count, Error *error) {
    RegistryOptions access = options->access;
    access.impatient = true;
    access.contact_timeout = access.contact_timeout ? access.contact_timeout : CONTACT_TIMEOUT;
    Lookup lookup = {arena, options, api, reader, .hosts = {.arena = arena}, .in_use = {.arena = arena}};
    lookup.registries = registries_new(arena, &access, error);
    if (!lookup.registries) {
        return false;
    }
    ImageFacts *known = arena_allocate(arena, count, sizeof(ImageFacts));
    for (size_t index = 0; index < count; index++) {
        known[index].registry = options->registry;
        facts[index]->images = &known[index];
        lookup.facts = facts[index];
        if (options->look_up) {
            add_questions(&lookup, facts[index], &known[index]);
        }
    }
    if (!lookup.questions.count) {
        return true;
    }
    if (!read_cluster(&lookup, error)) {
        return false;
    }
    Text mirror = ask_all(&lookup);
    for (size_t index = 0; index < count; index++) {
        known[index].mirror = mirror;
        known[index].hosts_in_use = lookup.in_use;
    }
    return true;
}
