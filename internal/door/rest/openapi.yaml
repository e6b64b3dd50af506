openapi: 3.0.3
info:
  title: raftmq
  version: "1"
  description: |
    All that a node serves over HTTP, on its client port. `/ibmmq/rest` follows IBM MQ's
    REST API, and `/raftmq/v1` is raftmq's own. Any node serves any request.

    In a name, send `/` as `%2F` and `%` as `%25`. Any request may name the SVRCONN
    whose rules admit it in the header `Raftmq-Channel`. A client certificate also logs in.
servers:
  - url: /
security:
  - basic: []
  - cookie: []
  - {}
tags:
  - {name: login}
  - {name: messaging}
  - {name: admin}
  - {name: operations, description: "All but status and help are commands in the log, so do not poll them."}
  - {name: audit, description: "These replay the node's log, and need the authority to audit. A node runs two at once."}
  - {name: monitoring, description: "These read the node's own state, write nothing and need no leader."}
  - {name: console}

paths:
  /ibmmq/rest/{version}/login:
    parameters: [$ref: "#/components/parameters/version"]
    post:
      tags: [login]
      summary: Trade a password for a cookie, which every node takes for 120 minutes
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password]
              properties: {username: {type: string}, password: {type: string, format: password}}
      responses:
        "204": {description: Logged in, headers: {Set-Cookie: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
    get:
      tags: [login]
      summary: Say who is logged in
      responses:
        "200":
          description: The user
          content:
            application/json:
              schema:
                type: object
                required: [user]
                properties:
                  user:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        role: {type: array, items: {type: string, enum: [MQWebUser, MQWebAdmin]}}
                        authenticationMechanism: {type: string, enum: [basic, form, clientCertificate, noSecurity]}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [login]
      summary: End the cookie, on every node
      parameters: [$ref: "#/components/parameters/csrf"]
      responses:
        "204": {description: Logged out}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/messaging/qmgr/{qmgr}/queue/{queue}/message:
    parameters:
      - $ref: "#/components/parameters/version"
      - $ref: "#/components/parameters/qmgr"
      - $ref: "#/components/parameters/queue"
    post:
      tags: [messaging]
      summary: Put a message on a local, alias or remote queue
      parameters: &putHeaders
        - $ref: "#/components/parameters/csrf"
        - name: ibm-mq-md-correlationId
          in: header
          description: 48 hex digits, after an optional `ID:`. In v3, also other text of up to 256 bytes.
          schema: {type: string}
        - {name: ibm-mq-md-expiry, in: header, description: "Milliseconds, or `unlimited`", schema: {type: string, default: unlimited}}
        - {name: ibm-mq-md-persistence, in: header, schema: {type: string, enum: [persistent, nonPersistent], default: nonPersistent}}
        - {name: ibm-mq-md-replyTo, in: header, description: "`QUEUE` or `QUEUE@QMGR`", schema: {type: string}}
        - {name: ibm-mq-md-priority, in: header, description: "0 to 9, or `asDestination`, which is the default in v3. Before v3 the default is 4.", schema: {type: string}}
        - name: ibm-mq-usr
          in: header
          description: Properties, as `name;value;type` with commas between. The types are boolean, byte, short, integer, long, float, double and string.
          example: colour;"red";string,n;5;integer
          schema: {type: string}
        - name: Idempotency-Key
          in: header
          description: The same user's repeat of the put, on any node and within IDEMPTTL, stores nothing and gets the first id.
          schema: {type: string, minLength: 1, maxLength: 256}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "201": {$ref: "#/components/responses/Put"}
        default: {$ref: "#/components/responses/Error"}
    get:
      tags: [messaging]
      summary: Browse the first message that matches
      parameters:
        - $ref: "#/components/parameters/messageId"
        - $ref: "#/components/parameters/correlationId"
      responses:
        "200": {$ref: "#/components/responses/Message"}
        "204": {description: There is none}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [messaging]
      summary: Get the first message that matches
      description: The message is removed once the response has been written. A response that is lost after that loses the message.
      parameters:
        - $ref: "#/components/parameters/csrf"
        - $ref: "#/components/parameters/messageId"
        - $ref: "#/components/parameters/correlationId"
        - {name: wait, in: query, description: Milliseconds, schema: {type: integer, minimum: 0, maximum: 3600000, default: 0}}
      responses:
        "200": {$ref: "#/components/responses/Message"}
        "204": {description: There is none}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/messaging/qmgr/{qmgr}/queue/{queue}/messagelist:
    get:
      tags: [messaging]
      summary: List the ids of a queue's messages
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/queue"
        - $ref: "#/components/parameters/messageId"
        - $ref: "#/components/parameters/correlationId"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 10}}
      responses:
        "200":
          description: The messages, in the order that gets would take them
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                properties:
                  messages:
                    type: array
                    items:
                      type: object
                      required: [messageId]
                      properties: {messageId: {type: string}, correlationId: {type: string}, format: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/messaging/qmgr/{qmgr}/topic/{topic}/message:
    parameters:
      - {name: version, in: path, required: true, schema: {type: string, enum: [v2, v3]}}
      - $ref: "#/components/parameters/qmgr"
      - {name: topic, in: path, required: true, description: "A topic string, whose slashes need no escape", schema: {type: string}}
    post:
      tags: [messaging]
      summary: Publish a message
      parameters: *putHeaders
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "201": {$ref: "#/components/responses/Put"}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/admin/action/qmgr/{qmgr}/mqsc:
    post:
      tags: [admin]
      summary: Run one MQSC command, given as text or as JSON
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/csrf"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/RunCommand"
                - $ref: "#/components/schemas/RunCommandJSON"
      responses:
        "200":
          description: The command ran or was refused. A refusal has the overall codes 2 and 3008.
          content: {application/json: {schema: {$ref: "#/components/schemas/CommandReply"}}}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/admin/qmgr:
    parameters: [$ref: "#/components/parameters/version"]
    get:
      tags: [admin]
      summary: List the queue managers
      parameters: &qmgrQuery
        - $ref: "#/components/parameters/attributes"
        - {name: status, in: query, description: "`*` adds `status`, which needs the authority to display connections", schema: {type: string}}
        - {name: state, in: query, description: Only those in this state, schema: {type: string}}
      responses: &qmgrResponses
        "200":
          description: The queue managers
          content:
            application/json:
              schema:
                type: object
                required: [qmgr]
                properties:
                  qmgr:
                    type: array
                    items:
                      type: object
                      required: [name, state]
                      properties:
                        name: {type: string}
                        state: {type: string, enum: [running, starting], description: It is starting while the node finds no leader}
                        extended: {type: object, properties: {installationName: {type: string}, isDefaultQmgr: {type: boolean}}}
                        status: {type: object, properties: {connectionCount: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/admin/qmgr/{qmgr}:
    parameters:
      - $ref: "#/components/parameters/version"
      - $ref: "#/components/parameters/qmgr"
    get: {tags: [admin], summary: Show a queue manager, parameters: *qmgrQuery, responses: *qmgrResponses}

  /ibmmq/rest/{version}/admin/installation:
    parameters: [$ref: "#/components/parameters/version"]
    get:
      tags: [admin]
      summary: List the one installation
      parameters: [$ref: "#/components/parameters/attributes"]
      responses: &installationResponses
        "200":
          description: The installation, with the release of IBM MQ that raftmq follows
          content:
            application/json:
              schema:
                type: object
                required: [installation]
                properties:
                  installation:
                    type: array
                    items:
                      type: object
                      required: [name, platform, version]
                      properties:
                        name: {type: string}
                        platform: {type: string}
                        version: {type: string}
                        extended:
                          type: object
                          properties: {description: {type: string}, operatingSystem: {type: string}, maximumCommandLevel: {type: integer}}
        default: {$ref: "#/components/responses/Error"}

  /ibmmq/rest/{version}/admin/installation/{installation}:
    parameters:
      - $ref: "#/components/parameters/version"
      - {name: installation, in: path, required: true, example: raftmq, schema: {type: string}}
    get: {tags: [admin], summary: Show the installation, parameters: [$ref: "#/components/parameters/attributes"], responses: *installationResponses}

  /raftmq/v1/openapi.yaml:
    get:
      tags: [operations]
      summary: This file
      security: []
      responses:
        "200": {description: This file, content: {application/yaml: {}}}

  /raftmq/v1/status:
    get:
      tags: [operations]
      summary: Ask every node about itself. It needs no leader.
      responses:
        "200": {description: The cluster, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/mqsc/help:
    get:
      tags: [operations]
      summary: Describe MQSC's commands, or one command or parameter
      parameters:
        - {name: about, in: query, example: DEFINE QLOCAL, schema: {type: string}}
      responses:
        "200":
          description: Lines of plain text
          content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/mqsc:
    post:
      tags: [operations]
      summary: Run one MQSC command or HELP, as at the prompt
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/csrf"
      requestBody: {$ref: "#/components/requestBodies/Prompt"}
      responses:
        "200":
          description: The command ran or was refused
          content:
            application/json:
              schema:
                type: object
                required: [command, ok, text]
                properties:
                  line: {type: integer}
                  command: {type: string, description: With its secrets hidden}
                  ok: {type: boolean}
                  message: {type: string}
                  note: {type: string}
                  objects: {$ref: "#/components/schemas/Objects"}
                  reason: {type: integer}
                  reason_name: {type: string}
                  cause: {type: string}
                  token: {type: string, description: The part of the command that is wrong}
                  text: {type: string, description: runmqsc's report}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/mqsc/completions:
    post:
      tags: [operations]
      summary: Say how a command that is being typed can go on
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/csrf"
      requestBody: {$ref: "#/components/requestBodies/Prompt"}
      responses:
        "200":
          description: The command goes on as `kept` and one of the candidates
          content:
            application/json:
              schema:
                type: object
                required: [kept, candidates, more]
                properties:
                  kept: {type: string}
                  candidates: {type: array, maxItems: 200, items: {type: string}}
                  more: {type: boolean}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/queue/{queue}/messages:
    get:
      tags: [operations]
      summary: Browse a page of messages, with their descriptors and properties
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/queue"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/messageLimit"
        - $ref: "#/components/parameters/body_bytes"
        - $ref: "#/components/parameters/msg_id"
        - $ref: "#/components/parameters/correl_id"
        - $ref: "#/components/parameters/selector"
      responses:
        "200": {$ref: "#/components/responses/MessagePage"}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/queue/{queue}/move:
    post:
      tags: [operations]
      summary: Move messages to another queue, or dead letters back
      description: They go in batches, each all or nothing. An error says how many were moved before it.
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/queue"
        - $ref: "#/components/parameters/csrf"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: It has either `to` or `back`.
              additionalProperties: false
              properties:
                to: {type: string, minLength: 1}
                back: {type: boolean, description: Send each where its dead-letter header says that it was bound}
                msg_id: {type: string, minLength: 1}
                correl_id: {type: string, minLength: 1}
                selector: {type: string, minLength: 1}
                limit: {type: integer, minimum: 1}
      responses:
        "200":
          description: How many were moved
          content: {application/json: {schema: {type: object, required: [moved], properties: {moved: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/audit/log:
    get:
      tags: [audit]
      summary: Search the log, newest first
      parameters:
        - $ref: "#/components/parameters/from"
        - {name: to, in: query, schema: {$ref: "#/components/schemas/When"}}
        - {name: qmgr, in: query, schema: {type: string}}
        - {name: queue, in: query, description: "A queue or topic. A final `*` stands for any ending.", schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: kind, in: query, description: "Kinds of command or event, with commas between", example: "put,define,expired", schema: {type: string}}
        - {name: outcome, in: query, description: "Such as ok or refused, or a reason such as 2053", schema: {type: string}}
        - $ref: "#/components/parameters/msg_id"
        - $ref: "#/components/parameters/correl_id"
        - $ref: "#/components/parameters/selector"
        - $ref: "#/components/parameters/text"
        - {name: all, in: query, description: Include housekeeping, schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: before, in: query, description: The `next` of an earlier page, schema: {type: string}}
      responses:
        "200":
          description: A page of commands
          content:
            application/json:
              schema:
                type: object
                required: [records, warnings]
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/Record"}}
                  next: {type: string, description: Absent on the last page}
                  warnings: {$ref: "#/components/schemas/Warnings"}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/audit/trace:
    get:
      tags: [audit]
      summary: Show all that became of a message and its copies
      description: It needs one of msg_id, correl_id, selector and text. Finding none is 404, with reason 2033.
      parameters:
        - $ref: "#/components/parameters/msg_id"
        - $ref: "#/components/parameters/correl_id"
        - $ref: "#/components/parameters/selector"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/from"
      responses:
        "200":
          description: The steps, oldest first, and then where each copy is now
          content:
            application/json:
              schema:
                type: object
                required: [lines, truncated, warnings]
                properties:
                  lines: {type: array, maxItems: 5000, items: {$ref: "#/components/schemas/TraceLine"}}
                  truncated: {type: boolean}
                  warnings: {$ref: "#/components/schemas/Warnings"}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/audit/display:
    get:
      tags: [audit]
      summary: Answer a DISPLAY as it would have been answered in the past
      parameters:
        - $ref: "#/components/parameters/when"
        - $ref: "#/components/parameters/pastQMgr"
        - {name: command, in: query, required: true, example: DISPLAY QLOCAL(*) CURDEPTH, schema: {type: string}}
      responses:
        "200":
          description: The objects, as of that entry
          content:
            application/json:
              schema:
                type: object
                required: [index, time, objects, text]
                properties:
                  index: {type: integer}
                  time: {$ref: "#/components/schemas/Time"}
                  objects: {$ref: "#/components/schemas/Objects"}
                  text: {type: string, description: runmqsc's report}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/audit/messages:
    get:
      tags: [audit]
      summary: Browse a queue as it was in the past
      description: For a later page, give the first one's `index` as `when`.
      parameters:
        - $ref: "#/components/parameters/when"
        - $ref: "#/components/parameters/pastQMgr"
        - {name: queue, in: query, required: true, example: ORDERS, schema: {type: string}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/messageLimit"
        - $ref: "#/components/parameters/body_bytes"
        - $ref: "#/components/parameters/msg_id"
        - $ref: "#/components/parameters/correl_id"
        - $ref: "#/components/parameters/selector"
      responses:
        "200": {$ref: "#/components/responses/MessagePage"}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      tags: [monitoring]
      summary: Say whether the node runs
      security: []
      responses:
        "200": {description: It does, content: {text/plain: {}}}
        "503": {description: It has stopped}

  /readyz:
    get:
      tags: [monitoring]
      summary: Say whether the node can serve clients
      security: []
      responses:
        "200": {description: It can, content: {text/plain: {}}}
        "503": {description: "It has no leader, or is stopping"}

  /metrics:
    get:
      tags: [monitoring]
      summary: Give metrics to Prometheus
      responses:
        "200": {description: The metrics, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/overview:
    get:
      tags: [monitoring]
      summary: Show the nodes, the rates per second, and what needs attention
      responses:
        "200": {description: The cluster, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/queues:
    get:
      tags: [monitoring]
      summary: List the queues that the user may display
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/system"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/rowLimit"
        - {name: sort, in: query, schema: {type: string, enum: [name, depth, fill, age, put_rate, get_rate], default: name}}
        - {name: type, in: query, schema: {type: string, enum: [all, local, alias, remote, model], default: all}}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Queues"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/queues/{queue}:
    get:
      tags: [monitoring]
      summary: Show a queue, its recent rates and who has it open
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/queue"
      responses:
        "200": {description: The queue, content: {application/json: {schema: {$ref: "#/components/schemas/QueueDetail"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/subscriptions:
    get:
      tags: [monitoring]
      summary: List subscriptions with their backlog
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/system"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/rowLimit"
        - {name: sort, in: query, schema: {type: string, enum: [name, backlog, fill, age], default: name}}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Subscriptions"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/channels:
    get:
      tags: [monitoring]
      summary: List channels with their status and last error
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/system"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/rowLimit"
        - {name: sort, in: query, schema: {type: string, enum: [name, status, waiting], default: name}}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Channels"}}}}
        default: {$ref: "#/components/responses/Error"}

  /raftmq/v1/qmgr/{qmgr}/flow:
    get:
      tags: [monitoring]
      summary: Give the graph of where messages flow
      parameters:
        - $ref: "#/components/parameters/qmgr"
        - {name: focus, in: query, description: Only what is connected to this object or topic string, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 500, default: 150}}
      responses:
        "200": {description: The graph, content: {application/json: {schema: {$ref: "#/components/schemas/Flow"}}}}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      tags: [console]
      summary: Lead to the console
      security: []
      responses:
        "302": {description: It is at /console/}

  /console:
    get:
      tags: [console]
      summary: Lead to the console
      security: []
      responses:
        "302": {description: It is at /console/}

  /console/alive:
    get:
      tags: [console]
      summary: Let another node's console see that this one answers
      security: []
      responses:
        "204": {description: It does}

  /console/{file}:
    get:
      tags: [console]
      summary: Give one of the console's files
      security: []
      parameters:
        - {name: file, in: path, required: true, description: Blank is index.html, example: index.html, schema: {type: string}}
      responses:
        "200": {description: The file, content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    cookie: {type: apiKey, in: cookie, name: LtpaToken2}

  parameters:
    version: {name: version, in: path, required: true, example: v3, schema: {type: string, enum: [v1, v2, v3]}}
    qmgr: {name: qmgr, in: path, required: true, example: QM1, schema: {type: string}}
    queue: {name: queue, in: path, required: true, example: ORDERS, schema: {type: string}}
    csrf: {name: ibm-mq-rest-csrf-token, in: header, required: true, description: Any value, schema: {type: string}}
    messageId: {name: messageId, in: query, description: "48 hex digits, after `ID:` in v3", schema: {type: string}}
    correlationId: {name: correlationId, in: query, description: As in the header of a put, schema: {type: string}}
    attributes: {name: attributes, in: query, description: "`*`, or names such as `extended.description` with commas between", schema: {type: string}}
    msg_id: {name: msg_id, in: query, description: "Hex, or else text of up to 24 bytes", schema: {type: string}}
    correl_id: {name: correl_id, in: query, description: "Hex, or else text of up to 24 bytes", schema: {type: string}}
    selector: {name: selector, in: query, description: An SQL92 condition on properties and descriptor, schema: {type: string}}
    text: {name: text, in: query, example: first, description: Text that the body has in it, schema: {type: string}}
    from: {name: from, in: query, schema: {$ref: "#/components/schemas/When"}}
    when: {name: when, in: query, required: true, example: now, schema: {$ref: "#/components/schemas/When"}}
    pastQMgr: {name: qmgr, in: query, description: The default is the cluster's first, schema: {type: string}}
    after: {name: after, in: query, description: The `next` of an earlier page, schema: {type: string}}
    messageLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
    body_bytes: {name: body_bytes, in: query, description: How much of each body to give, schema: {type: integer, minimum: 0, maximum: 1048576, default: 4096}}
    search: {name: search, in: query, description: "A part of the name in any case, or a pattern with `*`", schema: {type: string}}
    system: {name: system, in: query, description: Also the SYSTEM objects that are not in use, schema: {type: boolean}}
    order: {name: order, in: query, schema: {type: string, enum: [asc, desc], default: asc}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
    rowLimit: {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 500, default: 50}}

  requestBodies:
    Message:
      description: Up to 100 MiB. Text, JSON and XML must be UTF-8, and are put as MQSTR.
      content:
        text/*: {}
        application/json: {}
        application/xml: {}
        application/octet-stream: {}
    Prompt:
      required: true
      content:
        application/json:
          schema: {type: object, required: [command], additionalProperties: false, properties: {command: {type: string}}}

  responses:
    Error:
      description: |
        400 bad input, 401 no login, 403 no authority or another site, 404 no such object, 405 wrong method or
        inhibited, 408 slow body, 413 too long, 415 wrong content type, 429 too many requests, 500 any other reason,
        such as a full queue. After 502 the call may have taken effect. After 503 it has not, and can be repeated.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: array
                items:
                  type: object
                  required: [type, msgId, message, completionCode, reasonCode]
                  properties:
                    type: {type: string}
                    msgId: {type: string, example: MQWB0103E}
                    message: {type: string}
                    explanation: {type: string}
                    action: {type: string}
                    completionCode: {type: integer}
                    reasonCode: {type: integer, description: "IBM's, or 0 if no MQ call failed"}
    Put:
      description: The message is synced on a majority of the nodes
      headers:
        ibm-mq-md-messageId: {schema: {type: string}}
        ibm-mq-resolved-qmgr: {schema: {type: string}}
        Idempotent-Replayed: {description: The key had been used, schema: {type: boolean}}
    Message:
      description: The body
      headers:
        ibm-mq-md-messageId: {schema: {type: string}}
        ibm-mq-md-correlationId: {schema: {type: string}}
        ibm-mq-md-expiry: {description: "The milliseconds left, or `unlimited`", schema: {type: string}}
        ibm-mq-md-persistence: {schema: {type: string, enum: [persistent, nonPersistent]}}
        ibm-mq-md-replyTo: {schema: {type: string}}
        ibm-mq-md-priority: {description: In v3, schema: {type: integer}}
        ibm-mq-usr: {description: In v3, schema: {type: string}}
        ibm-mq-resolved-qmgr: {schema: {type: string}}
        Raftmq-Backout-Count: {schema: {type: integer}}
        Raftmq-Omitted-Properties: {description: How many ibm-mq-usr cannot hold, schema: {type: integer}}
      content:
        text/plain: {}
        application/octet-stream: {}
    MessagePage:
      description: Messages in the order that gets would take them. A page can be short, or empty, and still have `next`.
      content:
        application/json:
          schema:
            type: object
            required: [messages, warnings]
            properties:
              index: {type: integer, description: Of the past moment}
              time: {$ref: "#/components/schemas/Time"}
              messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
              next: {type: string, description: Absent on the last page}
              warnings: {$ref: "#/components/schemas/Warnings"}

  schemas:
    Time: {type: string, format: date-time}
    When: {type: string, description: "A log index, an RFC 3339 time, or `now`"}
    ID: {type: string, pattern: "^[0-9a-f]{48}$"}
    Warnings: {type: array, description: What the answer lacks, items: {type: string}}
    Objects:
      type: array
      items: {type: object, description: Each attribute under its keyword in lower case, additionalProperties: true}

    RunCommand:
      type: object
      required: [type, parameters]
      properties:
        type: {type: string, enum: [runCommand]}
        parameters: {type: object, required: [command], properties: {command: {type: string, example: DISPLAY QLOCAL(*)}}}
    RunCommandJSON:
      type: object
      required: [type, command, qualifier]
      properties:
        type: {type: string, enum: [runCommandJSON]}
        command: {type: string, example: display}
        qualifier: {type: string, example: qlocal}
        name: {type: string, description: It keeps its case}
        parameters:
          type: object
          description: MQSC's keywords. A list is an array, a bare keyword has `yes` or `no`, and `where` is text such as `CURDEPTH GT 0`.
          additionalProperties: true
        responseParameters: {type: array, description: "The attributes to display, or `all`", items: {type: string}}
    CommandReply:
      type: object
      required: [commandResponse, overallCompletionCode, overallReasonCode]
      properties:
        overallCompletionCode: {type: integer}
        overallReasonCode: {type: integer}
        commandResponse:
          type: array
          description: One for each object
          items:
            type: object
            required: [completionCode, reasonCode]
            properties:
              completionCode: {type: integer}
              reasonCode: {type: integer}
              text: {type: array, description: For a runCommand, items: {type: string}}
              message: {type: array, description: For a runCommandJSON that displays nothing, items: {type: string}}
              parameters: {type: object, description: An object's attributes. Handles are nested in `objects`., additionalProperties: true}

    Status:
      type: object
      required: [cluster_id, leader, queue_managers, members]
      properties:
        cluster_id: {type: string}
        leader: {type: string, description: Blank if there is none}
        queue_managers: {type: array, items: {type: string}}
        rules: {type: integer}
        members:
          type: array
          items:
            type: object
            required: [name, role]
            properties:
              name: {type: string}
              role: {$ref: "#/components/schemas/Role"}
              peer_address: {type: string}
              client_address: {type: string}
              term: {type: integer}
              applied: {type: integer}
              last_index: {type: integer}
              in_sync: {type: boolean}
              backlog_bytes: {type: integer}
              pid: {type: integer}
              free_bytes: {type: integer}
              min_free_bytes: {type: integer}
              heap_bytes: {type: integer}
              voter: {type: boolean}
              rules: {type: integer}
              pressure: {type: string, description: "What it is short of, for which puts are refused"}
              problem: {type: string, description: Why it cannot take part}
              history:
                type: object
                properties:
                  first_index: {type: integer}
                  since: {$ref: "#/components/schemas/Time"}
                  disk_bytes: {type: integer}
                  repairs: {type: integer}
                  damaged: {type: integer}
                  checkpoints: {type: array, items: {type: object, properties: {index: {type: integer}, digest: {type: string}}}}
    Role: {type: string, enum: [leader, follower, candidate, forming, unreachable]}

    Message:
      type: object
      required: [msg_id, length, truncated, properties, typed_properties, descriptor]
      properties:
        body: {type: string, description: If it is UTF-8}
        body_base64: {type: string, format: byte, description: If it is not}
        length: {type: integer, description: Of the whole body}
        truncated: {type: boolean}
        msg_id: {$ref: "#/components/schemas/ID"}
        correl_id: {$ref: "#/components/schemas/ID"}
        priority: {type: integer}
        persistent: {type: boolean}
        expires: {type: string, format: date-time, nullable: true}
        backout_count: {type: integer}
        format: {type: string}
        reply_to: {type: string}
        reply_to_qmgr: {type: string}
        user: {type: string}
        application: {type: string}
        put_time: {$ref: "#/components/schemas/Time"}
        topic: {type: string}
        retained: {type: boolean}
        properties: {type: object, additionalProperties: true}
        typed_properties:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              type: {type: string, enum: [string, bool, int8, int16, int32, int64, float32, float64, bytes, "null"]}
              value: {type: string, description: Bytes are in hex}
        dead_letter:
          type: object
          nullable: true
          properties:
            reason: {type: integer}
            reason_name: {type: string}
            queue: {type: string}
            qmgr: {type: string}
            time: {$ref: "#/components/schemas/Time"}
        transmission:
          type: object
          nullable: true
          properties: {queue: {type: string}, qmgr: {type: string}, hops: {type: integer}, streamed: {type: boolean}}
        descriptor:
          type: object
          properties:
            type: {type: integer}
            report: {type: integer}
            feedback: {type: integer}
            encoding: {type: integer}
            ccsid: {type: integer}
            group_id: {$ref: "#/components/schemas/ID"}
            sequence_number: {type: integer}
            offset: {type: integer}
            flags: {type: integer}
            original_length: {type: integer}
            accounting_token: {type: string}
            identity_data: {type: string}
            origin_data: {type: string}
            application_type: {type: integer}

    Record:
      type: object
      required: [index, position, time, kind, outcome]
      properties:
        index: {type: integer}
        position: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        user: {type: string}
        application: {type: string}
        qmgr: {type: string}
        connection: {type: string}
        address: {type: string}
        kind: {type: string}
        object: {type: string}
        mqsc: {type: string}
        login: {type: object, additionalProperties: true}
        user_change: {type: object, additionalProperties: true}
        call: {type: object, additionalProperties: true}
        outcome: {type: string, enum: [ok, refused, waiting, repeated, ignored, duplicate]}
        reason: {type: integer}
        reason_name: {type: string}
        cause: {type: string}
        events: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Event"}}
        events_left_out: {type: integer}
    Event:
      type: object
      required: [kind]
      properties: &event
        kind: {type: string}
        qmgr: {type: string}
        queue: {type: string}
        from: {type: string, description: The queue that it was streamed or moved from}
        topic: {type: string}
        subscription: {type: string}
        channel: {type: string}
        connection: {type: string}
        user: {type: string}
        application: {type: string}
        msg_id: {$ref: "#/components/schemas/ID"}
        origin: {$ref: "#/components/schemas/ID"}
        correl_id: {$ref: "#/components/schemas/ID"}
        length: {type: integer}
        count: {type: integer, description: "Of messages cleared, or the new BackoutCount"}
        uow: {type: integer}
        reason: {type: integer}
        reason_name: {type: string}
        cause: {type: string}
    TraceLine:
      type: object
      description: An Event with its place. The `kind` of a `now` line is the state of a copy.
      required: [type, index, position, time]
      properties:
        <<: *event
        type: {type: string, enum: [step, note, now]}
        index: {type: integer}
        position: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        command: {type: string}
        note: {type: string}

    Overview:
      type: object
      properties:
        node: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        cluster_id: {type: string}
        leader: {type: string}
        elections: {type: integer}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        queue_managers: {type: array, items: {$ref: "#/components/schemas/QueueManager"}}
        depth: {type: integer}
        put_rate: {type: number}
        get_rate: {type: number}
        history: {$ref: "#/components/schemas/History"}
        attention: {type: array, items: {$ref: "#/components/schemas/Concern"}}
        attention_total: {type: integer}
    Node:
      type: object
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        client_address: {type: string}
        term: {type: integer}
        applied: {type: integer}
        in_sync: {type: boolean}
        voter: {type: boolean}
        lag_entries: {type: integer}
        lag_bytes: {type: integer}
        history_bytes: {type: integer}
        free_bytes: {type: integer}
        heap_bytes: {type: integer}
        problem: {type: string}
        pressure: {type: string}
    QueueManager:
      type: object
      properties:
        name: {type: string}
        queues: {type: integer}
        subscriptions: {type: integer}
        channels: {type: integer}
        connections: {type: integer}
        depth: {type: integer}
        put_rate: {type: number}
        get_rate: {type: number}
    Concern:
      type: object
      properties:
        severity: {type: string, enum: [critical, warning]}
        kind: {type: string}
        qmgr: {type: string}
        name: {type: string}
        text: {type: string}
    History:
      type: object
      properties:
        step_seconds: {type: number}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}}
    Point:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Time"}
        put_rate: {type: number}
        get_rate: {type: number}
        depth: {type: integer}
    Queues:
      type: object
      properties:
        total: {type: integer}
        offset: {type: integer}
        items: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    Subscriptions:
      type: object
      properties:
        total: {type: integer}
        offset: {type: integer}
        items: {type: array, items: {$ref: "#/components/schemas/Subscription"}}
    Channels:
      type: object
      properties:
        total: {type: integer}
        offset: {type: integer}
        items: {type: array, items: {$ref: "#/components/schemas/Channel"}}
    Queue:
      type: object
      properties:
        name: {type: string}
        type: {type: string, enum: [local, alias, remote, model]}
        description: {type: string}
        depth: {type: integer}
        max_depth: {type: integer}
        oldest_seconds: {type: number}
        put_rate: {type: number}
        get_rate: {type: number}
        puts: {type: integer}
        gets: {type: integer}
        expired: {type: integer}
        skipped: {type: integer}
        uncommitted: {type: integer}
        readers: {type: integer}
        writers: {type: integer}
        last_put: {$ref: "#/components/schemas/Time"}
        last_get: {$ref: "#/components/schemas/Time"}
        put_inhibited: {type: boolean}
        get_inhibited: {type: boolean}
        dynamic: {type: boolean}
        shared: {type: boolean}
        transmission: {type: boolean}
        dead_letter: {type: boolean}
        stream_queue: {type: string}
        must_duplicate: {type: boolean}
        backout_queue: {type: string}
        target: {type: string}
        targets_topic: {type: boolean}
        remote_qmgr: {type: string}
        transmission_queue: {type: string}
    QueueDetail:
      type: object
      properties:
        queue: {$ref: "#/components/schemas/Queue"}
        history: {$ref: "#/components/schemas/History"}
        handles: {type: array, items: {$ref: "#/components/schemas/Handle"}}
        handles_total: {type: integer}
    Handle:
      type: object
      properties:
        connection: {type: string}
        user: {type: string}
        application: {type: string}
        address: {type: string}
        input: {type: boolean}
        exclusive: {type: boolean}
        output: {type: boolean}
        browse: {type: boolean}
    Subscription:
      type: object
      properties:
        name: {type: string}
        id: {type: string}
        topic: {type: string}
        durable: {type: boolean}
        managed: {type: boolean}
        destination: {type: string}
        destination_qmgr: {type: string}
        selector: {type: string}
        backlog: {type: integer}
        max_depth: {type: integer}
        oldest_seconds: {type: number}
        messages: {type: integer}
        skipped: {type: integer}
        last_message: {$ref: "#/components/schemas/Time"}
        consumers: {type: integer}
    Channel:
      type: object
      properties:
        name: {type: string}
        type: {type: string}
        description: {type: string}
        status: {type: string}
        connection_name: {type: string}
        remote_qmgr: {type: string}
        transmission_queue: {type: string}
        waiting: {type: integer}
        messages: {type: integer}
        batches: {type: integer}
        instances: {type: integer}
        in_doubt: {type: boolean}
        last_message: {$ref: "#/components/schemas/Time"}
        last_error: {type: string}
        last_reason: {type: integer}
    Flow:
      type: object
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/FlowNode"}}
        edges: {type: array, items: {$ref: "#/components/schemas/FlowEdge"}}
        total: {type: integer}
        truncated: {type: boolean}
    FlowNode:
      type: object
      properties:
        id: {type: string}
        kind: {type: string}
        name: {type: string}
        depth: {type: integer}
        max_depth: {type: integer}
        put_rate: {type: number}
        status: {type: string}
        missing: {type: boolean}
    FlowEdge:
      type: object
      properties:
        from: {type: string}
        to: {type: string}
        kind: {type: string}
        label: {type: string}
