// The pools and machines of a Cluster API cluster.

/**
 * @param {Machine} machine
 * @param {Set<string>} blamed The names of the machines that an error is about.
 * @returns {State}
 */
function machineState(machine, blamed) {
  if (machine.stuck || blamed.has(machine.name) || machine.state === "unwell") {
    return "failing";
  }
  if (machine.state !== "ready") {
    return "rolling";
  }
  return machine.upToDate ? "done" : "held";
}

/** @param {Machine} machine */
function machineRemark(machine) {
  if (machine.state === "ready") {
    return machine.upToDate ? "" : "to be replaced";
  }
  return `${machine.stuck ? "stuck " : ""}for ${duration(machine.seconds * 1000)}`;
}

/**
 * @param {Machine} machine
 * @param {State} state
 */
function machineRow(machine, state) {
  const cells = [
    stateIcon(state),
    element("span.object", machine.name, { attributes: { title: Boolean(machine.node) && `node ${machine.node}` } }),
    element("span.remark", dotted([machine.kubeletVersion || machine.version, machine.phase, machineRemark(machine)])),
  ];
  return element("li.row", cells, { key: machine.name });
}

/**
 * @param {Pool} pool
 * @param {Finding[]} findings
 */
function poolView(pool, findings) {
  const links = findings.flatMap((finding) => (finding.severity === "error" ? finding.chain : []));
  const blamed = new Set(links.filter((link) => link.kind === "Machine").map((link) => link.name));
  /** @param {Machine} machine */
  const stateOf = (machine) => machineState(machine, blamed);
  const key = `${pool.kind} ${pool.name}`;
  const heading = element("li.heading", [
    objectName({ kind: pool.kind, name: pool.name, namespace: "" }),
    element("span.remark", dotted([pool.version, pool.detail || `${pool.done} of ${pool.replicas} up to date`])),
  ]);
  const machines = filtered(worstFirst(pool.machines, stateOf), (machine) =>
    dotted([machine.name, machine.node, machine.version, machine.phase]),
  );
  const rows = someOf(key, machines, (machine) => machineRow(machine, stateOf(machine)), MANY);
  return element("ul.panel.pool", [heading, ...rows], { key });
}
