#include "cli/operator.h"

#include "cli/source_flags.h"
#include "rollout/operator_hops.h"

static Value *hops_to_value(Arena *arena, Text from, const Hops *hops, const bool *checked) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < hops->count; index++) {
        const CatalogBundle *bundle = hops->items[index].entry->bundle;
        Value *hop = value_new_map(arena);
        value_set_text(arena, hop, "from", from);
        value_set_text(arena, hop, "name", bundle->name);
        value_set_text(arena, hop, "version", bundle->version.original);
        value_set_text(arena, hop, "edge", text_of(hops->items[index].edge));
        if (checked) {
            value_set(arena, hop, "checked", value_new_boolean(arena, checked[index]));
        }
        value_push(arena, list, hop);
        from = bundle->name;
    }
    return list;
}

Value *operator_route_to_value(Arena *arena, Text package, const Route *route, const bool *checked) {
    Text start = route->start ? route->start->name : TEXT("");
    Value *result = value_new_map(arena);
    value_set_text(arena, result, "package", package);
    value_set_text(arena, result, "channel", route->channel ? route->channel->name : TEXT(""));
    value_set_text(arena, result, "from", start);
    value_set_text(arena, result, "head", route->head ? route->head->bundle->name : TEXT(""));
    value_set(arena, result, "hops", hops_to_value(arena, start, &route->hops, checked));
    value_set(arena, result, "v1Hops", hops_to_value(arena, start, &route->v1_hops, NULL));
    return result;
}

void operator_print_route(Buffer *output, ReportStyle style, Text package, const Route *route,
                          const bool *checked) {
    if (style.format != REPORT_TEXT || !route->head) {
        return;
    }
    Arena *arena = output->arena;
    const CatalogBundle *from = route->start;
    if (!route->hops.count) {
        if (text_equal(from->name, route->head->bundle->name)) {
            report_print(output, style, COLOR_NONE, "%.*s is the head of channel %.*s.\n\n",
                         TEXT_ARG(from->name), TEXT_ARG(route->channel->name));
        }
        return;
    }
    report_print(output, style, COLOR_BOLD, "%.*s, channel %.*s\n", TEXT_ARG(package),
                 TEXT_ARG(route->channel->name));
    ReportRows rows = {0};
    const Text heading[] = {TEXT("FROM"), TEXT("TO"), TEXT("BY"), TEXT("CHECKED")};
    size_t columns = checked ? COUNT_OF(heading) : COUNT_OF(heading) - 1;
    report_add_row(arena, &rows, heading, columns);
    for (size_t index = 0; index < route->hops.count; index++) {
        Hop hop = route->hops.items[index];
        Text edge = text_of(hop.edge);
        if (text_is(edge, "skipRange")) {
            edge = text_format(arena, "skipRange %.*s", TEXT_ARG(hop.entry->edges.skip_range));
        }
        const Text cells[] = {route_label(from), route_label(hop.entry->bundle), edge,
                              text_of(checked && checked[index] ? "yes" : "no")};
        report_add_row(arena, &rows, cells, columns);
        from = hop.entry->bundle;
    }
    report_table(output, style, &rows);
    buffer_add_byte(output, '\n');
}

static bool read_package(Catalog *catalog, Text name, Package *package, Error *error) {
    if (!catalog_package(catalog, name, package, error)) {
        return false;
    }
    if (package->channels.count) {
        return true;
    }
    Texts names = catalog_package_names(catalog);
    Text nearest = names.count == 1 ? names.items[0] : texts_nearest(&names, name);
    if (text_equal(nearest, name)) {
        return error_set(error, "the package %.*s has no channels in %.*s", TEXT_ARG(name),
                         TEXT_ARG(catalog->name));
    }
    return error_set(error, "%.*s has no package \"%.*s\"%s%.*s%s", TEXT_ARG(catalog->name), TEXT_ARG(name),
                     nearest.length ? "; did you mean " : "", TEXT_ARG(nearest), nearest.length ? "?" : "");
}

typedef struct Query {
    HopsCheck check;
    Catalog *catalog;
    Package package;
    const CatalogBundle *start;
} Query;

static bool prepare(const Invocation *invocation, Query *query, Error *error) {
    Arena *arena = invocation->arena;
    SourceRequest *request = &query->check.request;
    Text from = flag_text(invocation, "from");
    if (invocation->arguments.count != 3 || !from.length) {
        return error_set(error, "usage: refit operator path CATALOG PACKAGE --from VERSION [--channel NAME]");
    }
    if (!cli_kube_minor(invocation, &query->check.kube_minor, error) ||
        !operator_reach_registries(invocation, request, error)) {
        return false;
    }
    request->path = invocation->arguments.items[1];
    query->catalog = catalog_open(arena, request, error);
    if (!query->catalog ||
        !read_package(query->catalog, invocation->arguments.items[2], &query->package, error)) {
        return false;
    }
    query->start = route_start(arena, &query->package, from);
    if (!query->start) {
        return error_set(error, "--from takes a version such as 1.2.0, or a bundle's name, not \"%.*s\"",
                         TEXT_ARG(from));
    }
    return true;
}

ExitStatus operator_path_command(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Findings findings = {.arena = arena};
    Query query = {.check = {.redactor = redactor_new(arena),
                             .findings = &findings,
                             .reported = &(Table){.arena = arena}}};
    ReportStyle style;
    Verdict verdict;
    Error error;
    if (!cli_report_style(invocation, &style, &error) || !cli_read_verdict(invocation, &verdict, &error) ||
        !prepare(invocation, &query, &error)) {
        return cli_fail(&error);
    }
    Route route = route_find(arena, &query.package, flag_text(invocation, "channel"), query.start, &findings);
    hops_check_requirements(query.catalog, &route.hops, &(Providers){0}, &findings);
    const bool *checked =
        flag_on(invocation, "no-check") ? NULL : hops_check(arena, &query.check, route.start, &route.hops);
    bool passes = verdict_passes(&verdict, &findings);
    Buffer output = {.arena = arena};
    style.redactor = query.check.redactor;
    operator_print_route(&output, style, query.package.name, &route, checked);
    report_findings(&output, style, &findings,
                    operator_route_to_value(arena, query.package.name, &route, checked));
    report_summary(&output, style, &findings,
                   text_format(arena, "%zu step%s%s.", route.hops.count, text_plural(route.hops.count),
                               findings.count ? "" : ": no findings")
                       .data);
    cli_print(buffer_text(&output));
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}
