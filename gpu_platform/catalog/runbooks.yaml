# NVIDIA's upgrade procedures, as updates. A step moves its `releases` and `groups` to the new version, and
# `finish` moves the rest. `compute` stands for every GPU cluster. `drain`: NATS must hold no work.
source: dsx-ai-factory/nvcf, docs/overview/release-notes (1.0.2-to-1.0.4, 1.0.4-to-1.1.1, 1.1.0-to-1.1.1), November 2026

hops:
  - from: 1.0.1
    to: 1.0.4
    steps:
      # The old admission policy rejects the admin issuer's new route.
      - {name: ingress, releases: [ingress]}
      # The old agent can skip deployments after NATS restarts.
      - {name: compute}
      - &bridge
        name: bridge
        releases: [openbao-server]
        environment: {openbao: {jwtPluginLifecycle: {mode: bridge}}}
        drain: true
        replacesOpenBao: true
      - &versioned
        name: versioned
        releases: [openbao-server]
        environment: {openbao: {jwtPluginLifecycle: {mode: versioned}}}
      - {name: finish, drain: true}

  - from: 1.0.4
    to: 1.1.1
    steps:
      - {name: dependencies, groups: [dependencies], drain: true, replacesOpenBao: true, manual: [grow-cassandra]}
      - &services {name: services, groups: [services, ingress], releases: [state-metrics, function-autoscaler]}
      - {name: finish, manual: [replication]}
      - {name: compute}

  - from: 1.1.0
    to: 1.1.1
    steps:
      - *bridge
      - *versioned
      - {name: dependencies, groups: [dependencies], drain: true}
      - *services
      - {name: finish}
      - {name: compute}

# What we cannot do. The first two apply with high availability on.
manual:
  grow-cassandra:
    found: high availability would grow Cassandra from one member, after which logins can fail and migrations replay
    procedure: >-
      Follow "Growing Cassandra" in docs/nvcf.md. Save the migration ledger, and make cassandra-0 the only seed, or
      cassandra-1 joins with no data. Scale the StatefulSet to 3, and wait until three members are `UN`. ALTER
      system_auth, then schema_migrations and each application keyspace, to 3 replicas, with `nodetool repair --full` on
      every member after each. Check the login on each member, and compare its ledger with the saved one.
  replication:
    found: high availability is on, and existing keyspaces and NATS streams keep their old replication
    procedure: >-
      ALTER system_auth, schema_migrations and each application keyspace to 3 replicas. Run `nodetool repair --full` on
      every member. Raise NATS's old streams to 3 replicas.
  single-openbao:
    found: OpenBao has one member, so there is no standby to replace first, and NVIDIA gives no procedure
    procedure: >-
      Take a Raft snapshot, and agree on the downtime with NVIDIA. After this update, delete OpenBao's pod and check
      that it comes back unsealed.
  openbao-token:
    found: the Secret openbao-server-root-token is gone, so the leader cannot be asked to step down
    procedure: >-
      After this update, delete each standby in turn and check that it comes back unsealed. Run `bao operator step-down`
      on the leader, and delete it. Compare the output of `bao secrets list -detailed` from before and after.
  gpu-clusters:
    found: every GPU cluster must be upgraded before this step, and this stack knows of none
    procedure: Upgrade the compute plane of each GPU cluster. If you list their stacks in nvcf.gpuStacks, no waiver is needed.
