#include "report/fleet.h"

#include <inttypes.h>

static Text machine_remark(Arena *arena, const Machine *machine) {
    if (machine->state == MACHINE_READY) {
        return text_of(machine->is_current ? "" : "to be replaced");
    }
    const char *state = machine->is_stuck                  ? "stuck"
                        : machine->state == MACHINE_UNWELL ? "unwell"
                                                           : "under way";
    return text_format(arena, "%s for %s", state, duration_format(arena, machine->since).data);
}

static void report_pool(Buffer *output, ReportStyle style, const Pool *pool, bool is_brief) {
    SCRATCH(scratch);
    Health health = pool_health(scratch, pool);
    report_print(output, style, COLOR_BOLD, "%s%.*s %.*s", is_brief ? "" : "\n",
                 TEXT_ARG(pool->object->id.kind), TEXT_ARG(pool->object->id.name));
    report_print(output, style, COLOR_NONE, " %.*s: ", TEXT_ARG(pool_version(pool->object)));
    report_print(output, style, health.state == HEALTH_READY ? COLOR_GREEN : COLOR_YELLOW, "%.*s\n",
                 TEXT_ARG(text_or(health.detail, TEXT("up to date"))));
    ReportRows rows = {0};
    const Text heading[] = {TEXT("  MACHINE"), TEXT("VERSION"), TEXT("PHASE"), TEXT("NODE"), TEXT("")};
    report_add_row(scratch, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        if (is_brief && machine->state == MACHINE_READY) {
            continue;
        }
        const Text cells[] = {text_format(scratch, "  %.*s", TEXT_ARG(machine->object->id.name)),
                              text_or(machine->kubelet, machine->version), machine_phase(machine),
                              text_or(machine->node, TEXT("-")), machine_remark(scratch, machine)};
        report_add_row(scratch, &rows, cells, COUNT_OF(cells));
    }
    if (rows.count > 1) {
        report_table(output, style, &rows);
    }
}

void report_fleet(Buffer *output, ReportStyle style, const Fleet *fleet, bool is_brief) {
    SCRATCH(scratch);
    FleetProgress progress = fleet_progress(fleet);
    report_print(output, style, COLOR_BOLD, "Cluster %.*s/%.*s", TEXT_ARG(fleet->namespace),
                 TEXT_ARG(fleet->name));
    report_print(output, style, COLOR_NONE,
                 ": %" PRId64 " of %" PRId64 " machines up to date (%" PRId64 "%%)", progress.done,
                 progress.total, progress.total ? progress.done * 100 / progress.total : 100);
    if (progress.left > 0) {
        report_print(output, style, COLOR_NONE, ", about %s left",
                     duration_format(scratch, progress.left).data);
    }
    report_print(output, style, COLOR_NONE, "\n");
    for (size_t index = 0; index < fleet->pools.count; index++) {
        report_pool(output, style, fleet->pools.items[index], is_brief);
    }
    report_print(output, style, COLOR_NONE, "\n");
}
