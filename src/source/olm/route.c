#include "source/olm/route.h"

#include "base/semver_range.h"

#define RULE "operator-stuck"

typedef struct Graph {
    Arena *arena;
    const Channel *channel;
    ChannelEntries heads;
    // From the head along `replaces`, less those that are skipped: all that OLM v0 ever installs.
    ChannelEntries chain;
    bool has_cycle;
} Graph;

Text route_label(const CatalogBundle *bundle) {
    return text_or(bundle->version.original, bundle->name);
}

static const char *edge_from(const ChannelEntry *entry, const CatalogBundle *from) {
    return edges_lead_from(&entry->edges, from->name, from->version.original.length ? &from->version : NULL);
}

static void follow_chain(Graph *graph, const Table *entries, const Table *skipped) {
    Table seen = {.arena = graph->arena};
    for (const ChannelEntry *entry = graph->heads.items[0]; entry && !graph->has_cycle;
         entry = entry->edges.replaces.length ? table_get(entries, entry->edges.replaces) : NULL) {
        graph->has_cycle = !table_add(&seen, entry->bundle->name);
        if (!table_get(skipped, entry->bundle->name)) {
            VECTOR_PUSH(graph->arena, &graph->chain, entry);
        }
    }
}

static Graph graph_of(Arena *arena, const Channel *channel) {
    Graph graph = {arena, channel};
    Table entries = {.arena = arena};
    Table replaced = {.arena = arena};
    Table skipped = {.arena = arena};
    for (size_t index = 0; index < channel->entries.count; index++) {
        const ChannelEntry *entry = channel->entries.items[index];
        table_put(&entries, entry->bundle->name, (void *)entry);
        table_add(&replaced, entry->edges.replaces);
        for (size_t skip = 0; skip < value_length(entry->edges.skips); skip++) {
            table_add(&skipped, value_text(entry->edges.skips->items[skip]));
        }
    }
    for (size_t index = 0; index < entries.count; index++) {
        if (!table_get(&replaced, entries.entries[index].key) &&
            !table_get(&skipped, entries.entries[index].key)) {
            VECTOR_PUSH(arena, &graph.heads, entries.entries[index].value);
        }
    }
    if (graph.heads.count == 1) {
        follow_chain(&graph, &entries, &skipped);
    }
    if (graph.has_cycle || !graph.heads.count) {
        graph.has_cycle = true;
        graph.chain.count = 0;
    }
    return graph;
}

static Hop next_in_v0(const Graph *graph, const CatalogBundle *from) {
    for (size_t index = 0; index < graph->chain.count; index++) {
        const ChannelEntry *entry = graph->chain.items[index];
        if (text_equal(entry->bundle->name, from->name)) {
            break;
        }
        if (edge_from(entry, from)) {
            return (Hop){entry, edge_from(entry, from)};
        }
    }
    return (Hop){0};
}

// OLM v1 avoids deprecated bundles, and takes build metadata for the number of a rebuild.
static bool is_preferred(const CatalogBundle *left, const CatalogBundle *right) {
    if (!left->deprecation.length != !right->deprecation.length) {
        return !left->deprecation.length;
    }
    int order = semver_compare(&left->version, &right->version);
    if (order || !left->version.metadata.length || !right->version.metadata.length) {
        return order ? order > 0 : left->version.metadata.length > 0;
    }
    return semver_compare(&(Semver){.prerelease = left->version.metadata},
                          &(Semver){.prerelease = right->version.metadata}) > 0;
}

static Hop next_in_v1(const Graph *graph, const CatalogBundle *from) {
    Hop best = {0};
    for (size_t index = 0; index < graph->channel->entries.count; index++) {
        const ChannelEntry *entry = graph->channel->entries.items[index];
        if (is_preferred(entry->bundle, best.entry ? best.entry->bundle : from) && edge_from(entry, from)) {
            best = (Hop){entry, edge_from(entry, from)};
        }
    }
    return best;
}

// Each step moves nearer the head, or to a preferred bundle, so it ends.
static Hops walk(const Graph *graph, const CatalogBundle *from,
                 Hop (*next)(const Graph *, const CatalogBundle *)) {
    Hops hops = {0};
    for (Hop hop = next(graph, from); hop.entry; hop = next(graph, hop.entry->bundle)) {
        VECTOR_PUSH(graph->arena, &hops, hop);
    }
    return hops;
}

static const CatalogBundle *end_of(const Hops *hops, const CatalogBundle *start) {
    return hops->count ? hops->items[hops->count - 1].entry->bundle : start;
}

static Text describe_hops(Arena *arena, const Hops *hops) {
    Texts labels = {0};
    for (size_t index = 0; index < hops->count; index++) {
        VECTOR_PUSH(arena, &labels, route_label(hops->items[index].entry->bundle));
    }
    return labels.count ? text_join(arena, &labels, TEXT(", then ")) : TEXT("nothing");
}

static Text describe_entries(Arena *arena, const ChannelEntries *entries) {
    Texts names = {0};
    for (size_t index = 0; index < entries->count; index++) {
        VECTOR_PUSH(arena, &names, entries->items[index]->bundle->name);
    }
    return text_join(arena, &names, TEXT(", "));
}

static void report_shape(const Graph *graph, Findings *findings) {
    const Channel *channel = graph->channel;
    Finding *finding = NULL;
    if (graph->has_cycle) {
        finding = findings_add(findings, RULE, SEVERITY_ERROR,
                               "in channel %.*s, versions replace one another in a circle",
                               TEXT_ARG(channel->name));
        finding_set_fix(finding, "have each entry replace an older one");
    } else {
        finding = findings_add(findings, RULE, SEVERITY_ERROR,
                               "channel %.*s has %zu heads, and OLM needs one: %s", TEXT_ARG(channel->name),
                               graph->heads.count, describe_entries(graph->arena, &graph->heads).data);
        finding_set_fix(
            finding,
            "name the older ones in the `replaces` or `skips` of the newest: a skipRange does not count");
    }
    finding->location = value_location(channel->node);
}

static void suggest_detour(Finding *finding, const Package *package, const Graph *target,
                           const CatalogBundle *from) {
    for (size_t index = 0; index < package->channels.count; index++) {
        Graph other = graph_of(target->arena, package->channels.entries[index].value);
        Hops hops = walk(&other, from, next_in_v0);
        const CatalogBundle *end = end_of(&hops, from);
        if (hops.count && other.channel != target->channel &&
            (next_in_v0(target, end).entry || end == target->heads.items[0]->bundle)) {
            finding_set_fix(finding, "upgrade through channel %.*s first, to %.*s",
                            TEXT_ARG(other.channel->name), TEXT_ARG(route_label(end)));
            return;
        }
    }
    finding_set_fix(finding, "choose another channel, or add %.*s to the `skips` of %.*s in the catalog",
                    TEXT_ARG(from->name), TEXT_ARG(target->heads.items[0]->bundle->name));
}

static void report_dead_ends(const Package *package, const Graph *graph, const Route *route,
                             Findings *findings) {
    const CatalogBundle *end = end_of(&route->hops, route->start);
    const CatalogBundle *head = route->head->bundle;
    if (!text_equal(end->name, head->name)) {
        bool is_ahead = semver_compare(&end->version, &head->version) > 0;
        Finding *finding =
            findings_add(findings, RULE, SEVERITY_ERROR,
                         "nothing in channel %.*s replaces %.*s, so there is no path to %.*s%s",
                         TEXT_ARG(route->channel->name), TEXT_ARG(end->name), TEXT_ARG(head->name),
                         is_ahead ? ", which is older" : "");
        finding->location = value_location(route->head->node);
        finding_set_label(finding, "the head of the channel");
        suggest_detour(finding, package, graph, end);
    }
    Table replaced = {.arena = graph->arena};
    for (size_t index = 0; index < graph->chain.count; index++) {
        table_add(&replaced, graph->chain.items[index]->edges.replaces);
    }
    ChannelEntries stranded = {0};
    for (size_t index = 0; index < route->channel->entries.count; index++) {
        const CatalogBundle *bundle = route->channel->entries.items[index]->bundle;
        if (bundle != head && bundle != end && !table_get(&replaced, bundle->name) &&
            !next_in_v0(graph, bundle).entry) {
            VECTOR_PUSH(graph->arena, &stranded, route->channel->entries.items[index]);
        }
    }
    if (stranded.count) {
        Finding *finding =
            findings_add(findings, RULE, SEVERITY_WARNING, "channel %.*s has dead ends for OLM v0: %s",
                         TEXT_ARG(route->channel->name), describe_entries(graph->arena, &stranded).data);
        finding->location = value_location(stranded.items[0]->node);
        finding_set_fix(
            finding,
            "add them to the `skips` of a later entry: one that is itself skipped is never installed");
    }
}

static void report_deprecation(Findings *findings, const char *what, Text name, Text message) {
    if (message.length) {
        findings_add(findings, "deprecated-api", SEVERITY_WARNING, "%s %.*s is deprecated: %s", what,
                     TEXT_ARG(name), text_replace(findings->arena, message, TEXT("\n"), TEXT(" ")).data);
    }
}

static void report_entries(const Route *route, Findings *findings) {
    for (size_t index = 0; index < route->channel->entries.count; index++) {
        const ChannelEntry *entry = route->channel->entries.items[index];
        Finding *finding = NULL;
        if (!entry->bundle->version.original.length) {
            finding =
                findings_add(findings, RULE, SEVERITY_ERROR,
                             "channel %.*s lists %.*s, but the catalog has no such bundle with a version",
                             TEXT_ARG(route->channel->name), TEXT_ARG(entry->bundle->name));
        } else if (entry->edges.skip_range.length &&
                   semver_range_test(entry->edges.skip_range, &entry->bundle->version) == RANGE_INVALID) {
            finding = findings_add(findings, RULE, SEVERITY_WARNING,
                                   "OLM cannot read the skipRange \"%.*s\" of %.*s",
                                   TEXT_ARG(entry->edges.skip_range), TEXT_ARG(entry->bundle->name));
        }
        if (finding) {
            finding->location = value_location(entry->node);
        }
    }
    report_deprecation(findings, "the installed bundle", route->start->name, route->start->deprecation);
    for (size_t index = 0; index < route->hops.count; index++) {
        const CatalogBundle *bundle = route->hops.items[index].entry->bundle;
        report_deprecation(findings, "bundle", bundle->name, bundle->deprecation);
    }
}

static void report_missing_channel(Arena *arena, const Package *package, Text name, Findings *findings) {
    Texts names = {0};
    for (size_t index = 0; index < package->channels.count; index++) {
        VECTOR_PUSH(arena, &names, package->channels.entries[index].key);
    }
    Finding *finding =
        findings_add(findings, RULE, SEVERITY_ERROR, "package %.*s has no %s%.*s", TEXT_ARG(package->name),
                     name.length ? "channel " : "default channel", TEXT_ARG(name));
    finding_set_fix(finding, "choose one of its channels: %s", text_join(arena, &names, TEXT(", ")).data);
}

Route route_find(Arena *arena, const Package *package, Text channel, const CatalogBundle *start,
                 Findings *findings) {
    Text name = text_or(channel, package->default_channel);
    Route route = {start, table_get(&package->channels, name)};
    if (!route.channel || !route.channel->entries.count) {
        report_missing_channel(arena, package, name, findings);
        return (Route){start};
    }
    Graph graph = graph_of(arena, route.channel);
    route.hops = walk(&graph, start, next_in_v0);
    route.v1_hops = walk(&graph, start, next_in_v1);
    if (graph.chain.count) {
        route.head = graph.heads.items[0];
        report_dead_ends(package, &graph, &route, findings);
    } else {
        report_shape(&graph, findings);
    }
    report_deprecation(findings, "package", package->name, package->deprecation);
    report_deprecation(findings, "channel", name, route.channel->deprecation);
    report_entries(&route, findings);
    Text in_v0 = describe_hops(arena, &route.hops);
    Text in_v1 = describe_hops(arena, &route.v1_hops);
    if (!text_equal(in_v0, in_v1)) {
        Finding *finding = findings_add(findings, RULE, SEVERITY_NOTE, "OLM v0 and v1 take different paths");
        finding_add_evidence(finding, "v0 keeps to the chain of `replaces`, and installs %s", in_v0.data);
        finding_add_evidence(finding, "v1 takes the highest successor, and installs %s", in_v1.data);
    }
    return route;
}

static bool names_version(Text name, Text version) {
    Text stem = text_without_suffix(text_without_suffix(name, version), TEXT("v"));
    return text_ends_with(name, version) &&
           (text_ends_with(stem, TEXT(".")) || text_ends_with(stem, TEXT("-")));
}

// Catalogs are pruned, and go on naming what they no longer have.
static Text name_in_edges(const Package *package, Text version) {
    for (size_t which = 0; which < package->channels.count; which++) {
        const Channel *channel = package->channels.entries[which].value;
        for (size_t index = 0; index < channel->entries.count; index++) {
            const Edges *edges = &channel->entries.items[index]->edges;
            for (size_t skip = 0; skip <= value_length(edges->skips); skip++) {
                Text name = text_or(value_text(value_item(edges->skips, skip)), edges->replaces);
                if (names_version(name, version)) {
                    return name;
                }
            }
        }
    }
    return TEXT("");
}

const CatalogBundle *route_start(Arena *arena, const Package *package, Text from) {
    Text version = text_without_prefix(from, TEXT("v"));
    for (size_t index = 0; index < package->bundles.count; index++) {
        const CatalogBundle *bundle = package->bundles.entries[index].value;
        if (bundle->version.original.length &&
            (text_equal(bundle->name, from) || text_equal(bundle->version.original, version))) {
            return bundle;
        }
    }
    CatalogBundle *unlisted = ARENA_NEW(arena, CatalogBundle);
    if (semver_parse_strict(version, &unlisted->version)) {
        unlisted->name =
            text_or(name_in_edges(package, version),
                    text_format(arena, "%.*s.v%.*s", TEXT_ARG(package->name), TEXT_ARG(version)));
        return unlisted;
    }
    Text stem;
    text_cut(from, TEXT("."), &stem, &version);
    unlisted->name = from;
    return semver_parse_strict(text_without_prefix(version, TEXT("v")), &unlisted->version) ? unlisted : NULL;
}
