"""Qpid Proton with its default settings, and with transactions."""

import json
import os
import subprocess
import sys
import time

from proton import Delivery, Message, SSLDomain
from proton.handlers import MessagingHandler, TransactionHandler
from proton.reactor import Container, Copy, DurableSubscription, Selector
from proton.utils import BlockingConnection, LinkDetached, SyncRequestResponse

SERVERS = os.environ["RAFTMQ_SERVER"].split(",")
NAME = os.environ["NAME"]


def raftmq(*args, stdin=""):
    done = subprocess.run(["raftmq", *args], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


def define(suffix, attributes="", bodies=()):
    queue = f"{NAME}.{suffix}"
    raftmq("mqsc", stdin=f"DEFINE QLOCAL({queue}) {attributes}")
    if bodies:
        raftmq("put", queue, stdin="\n".join(bodies))
    return queue


def stored(queue):
    """Each body with its BackoutCount, once no consumer can hold any."""
    while "IPPROCS(0)" not in raftmq("mqsc", stdin=f"DISPLAY QSTATUS({queue}) IPPROCS"):
        time.sleep(0.02)
    return [(m["body"], m["backout_count"]) for m in map(json.loads, raftmq("browse", queue, "--json").splitlines())]


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def connect(node, client_id=None):
    container = Container()
    if client_id:
        container.container_id = client_id
    return BlockingConnection(SERVERS[node], container=container)


def take(receiver):
    message = receiver.receive()
    receiver.accept()
    return message


def case_send_and_receive():
    queue = define("Q")
    conn = connect(0)
    # Proton gives these two links the same name.
    sender, receiver = conn.create_sender(queue), conn.create_receiver(queue)
    for body in ["text", b"\x00bytes", {"map": [1, 2.5, None]}]:
        equal(sender.send(Message(body=body)).remote_state, Delivery.ACCEPTED)
        equal(take(receiver).body, body)
    conn.close()
    equal(stored(queue), [])


def case_many_messages_keep_their_order():
    queue = define("Q")
    count, got = 2500, []

    class Both(MessagingHandler):
        sent = 0

        def on_start(self, event):
            event.container.create_sender(f"{SERVERS[1]}/{queue}")
            event.container.create_receiver(f"{SERVERS[2]}/{queue}")

        def on_sendable(self, event):
            while event.sender.credit and self.sent < count:
                event.sender.send(Message(body=self.sent))
                self.sent += 1

        def on_message(self, event):
            got.append(event.message.body)
            if len(got) == count:
                event.container.stop()

    Container(Both()).run()
    equal(got, list(range(count)))


def case_browse():
    queue = define("Q", bodies=["a", "b"])
    conn = connect(1)
    browser = conn.create_receiver(queue, options=Copy())
    equal([browser.receive().body for _ in range(2)], ["a", "b"])
    conn.close()
    equal(stored(queue), [("a", 0), ("b", 0)])


def case_selector():
    queue = define("Q")
    conn = connect(2)
    sender = conn.create_sender(queue)
    for region, amount in [("EU", 5), ("US", 500), ("EU", 500)]:
        sender.send(Message(body=f"{region} {amount}", properties={"region": region, "amount": amount}))
    equal(take(conn.create_receiver(queue, options=Selector("region = 'EU' AND amount > 100"))).body, "EU 500")
    conn.close()
    equal(stored(queue), [("EU 5", 0), ("US 500", 0)])


def case_request_and_reply():
    queue = define("Q")
    # The Go client answers, by the descriptor's ReplyToQ.
    server = subprocess.Popen(["raftmq", "reply", queue, "--count", "1", "--prefix", "you said "], stdout=subprocess.DEVNULL)
    try:
        conn = connect(0)
        replies = conn.create_receiver(None, dynamic=True)
        conn.create_sender(queue).send(Message(body="ping", reply_to=replies.remote_source.address))
        equal(take(replies).body, "you said ping")
        conn.close()
    finally:
        server.kill()


def case_request_and_reply_by_the_anonymous_relay():
    queue = define("Q")

    class Server(MessagingHandler):
        def on_message(self, event):
            request = event.message
            relay.send(Message(address=request.reply_to, body=request.body.upper(), correlation_id=request.correlation_id))

    conn = connect(1)
    served = conn.container.connect(SERVERS[2], handler=Server())
    relay = conn.container.create_sender(served, None)
    conn.container.create_receiver(served, queue)
    client = SyncRequestResponse(conn, queue)
    equal([client.call(Message(body=body)).body for body in ["one", "two"]], ["ONE", "TWO"])


def case_resume_a_durable_subscription():
    topic = f"topic://{NAME}/news"

    def subscribe(conn):
        return conn.create_receiver(topic, name="audit", options=DurableSubscription())

    conn = connect(0, NAME)
    subscribe(conn)
    conn.close()

    conn = connect(1)
    conn.create_sender(topic).send(Message(body="while away"))
    conn.close()

    conn = connect(2, NAME)
    equal(take(subscribe(conn)).body, "while away")
    conn.close()


def case_unknown_queue():
    conn = connect(0)
    for attach in [conn.create_sender, conn.create_receiver]:
        try:
            attach(f"{NAME}.NONE")
        except LinkDetached as refusal:
            equal(refusal.condition, "amqp:not-found")
            assert "2085" in str(refusal) and f"{NAME}.NONE" in str(refusal), refusal
        else:
            raise AssertionError("the link was attached")


def case_heartbeats_keep_an_idle_connection():
    queue = define("Q")
    conn = BlockingConnection(SERVERS[0], heartbeat=4)
    # Proton closes a connection on which nothing has come for that long.
    until = time.monotonic() + 5
    conn.container.timeout = 0.1
    while time.monotonic() < until:
        conn.container.process()
    equal(conn.create_sender(queue).send(Message(body="awake")).remote_state, Delivery.ACCEPTED)


class Work(TransactionHandler):
    """One transaction, a step at a time."""

    def __init__(self, conn, settle_before_discharge=False):
        self.conn, self.state = conn, None
        self.tx = conn.container.declare_transaction(conn.conn, self, settle_before_discharge)
        equal(self.answer(), "declared")

    def answer(self):
        self.conn.wait(lambda: self.state)
        state, self.state = self.state, None
        return state

    def on_transaction_declared(self, event):
        self.state = "declared"

    def on_transaction_declare_failed(self, event):
        self.state = "not declared"

    def on_transaction_committed(self, event):
        self.state = "committed"

    def on_transaction_commit_failed(self, event):
        self.state = event.delivery.remote.condition.name

    def on_transaction_aborted(self, event):
        self.state = "aborted"

    def send(self, sender, body):
        """Returns the outcome inside the transactional state."""
        delivery = self.tx.send(sender.link, Message(body=body))
        self.conn.wait(lambda: delivery.remote_state)
        if delivery.remote_state == Delivery.REJECTED:
            return Delivery.REJECTED
        txn_id, outcome = delivery.remote.data
        equal(txn_id, self.tx.id)
        return outcome.descriptor

    def take(self, receiver):
        message = receiver.receive()
        self.tx.accept(receiver.fetcher.unsettled.popleft())
        return message

    def commit(self):
        self.tx.commit()
        return self.answer()

    def abort(self):
        self.tx.abort()
        return self.answer()


def begin_invoice(node, settle_before_discharge=False):
    """Takes an order and puts an invoice, in a transaction that stays open."""
    orders, invoices = define("ORDERS", bodies=["tea"]), define("INVOICES")
    conn = connect(node)
    work = Work(conn, settle_before_discharge)
    work.orders = conn.create_receiver(orders)
    work.invoices = conn.create_sender(invoices)
    equal(work.send(work.invoices, "pay for " + work.take(work.orders).body), Delivery.ACCEPTED)
    equal(stored(invoices), [])
    return conn, work, orders, invoices


def commit(settle_before_discharge):
    conn, work, orders, invoices = begin_invoice(0, settle_before_discharge)
    equal(work.commit(), "committed")
    equal(stored(invoices), [("pay for tea", 0)])
    conn.close()
    equal(stored(orders), [])


def roll_back(settle_before_discharge):
    conn, work, orders, invoices = begin_invoice(1, settle_before_discharge)
    equal(work.abort(), "aborted")
    equal(stored(invoices), [])

    retry = Work(conn, settle_before_discharge)
    again = retry.take(work.orders)
    equal((again.body, again.delivery_count), ("tea", 1))
    retry.send(work.invoices, "second try")
    equal(retry.commit(), "committed")
    conn.close()
    equal((stored(orders), stored(invoices)), ([], [("second try", 0)]))


def case_commit():
    commit(False)


def case_commit_settled_first_as_jms_does():
    commit(True)


def case_roll_back():
    roll_back(False)


def case_roll_back_settled_first_as_jms_does():
    roll_back(True)


def case_closing_the_connection_rolls_back():
    conn, _, orders, invoices = begin_invoice(2, True)
    conn.close()
    equal((stored(orders), stored(invoices)), ([("tea", 1)], []))


def case_losing_the_coordinator_rolls_back():
    conn, work, _, invoices = begin_invoice(0, True)
    work.tx.txn_ctrl.close()
    again = take(work.orders)
    equal((again.body, again.delivery_count), ("tea", 1))
    equal(stored(invoices), [])


def case_commit_after_the_consumer_has_closed():
    conn, work, orders, invoices = begin_invoice(1, True)
    work.orders.close()
    work.invoices.close()
    equal(work.commit(), "committed")
    equal((stored(orders), stored(invoices)), ([], [("pay for tea", 0)]))


def case_transactions_on_one_connection_are_apart():
    queue = define("Q")
    conn = connect(2)
    sender = conn.create_sender(queue)
    kept, dropped = Work(conn), Work(conn)
    dropped.send(sender, "dropped")
    kept.send(sender, "kept")
    equal((kept.commit(), dropped.abort()), ("committed", "aborted"))
    equal(stored(queue), [("kept", 0)])
    equal(kept.commit(), "amqp:transaction:unknown-id")


def case_a_commit_never_hides_a_refused_send():
    # Qpid JMS does not wait for the outcome of a send in a transaction.
    queue = define("Q", "MAXDEPTH(1)")
    conn = connect(0)
    sender, work = conn.create_sender(queue), Work(conn)
    for body in ["fits", "does not fit"]:
        work.tx.send(sender.link, Message(body=body))
    equal(work.commit(), "amqp:transaction:rollback")
    equal(stored(queue), [])


def send_with_tls(url, ca_file, user, password, queue):
    domain = SSLDomain(SSLDomain.MODE_CLIENT)
    domain.set_trusted_ca_db(ca_file)
    domain.set_peer_authentication(SSLDomain.VERIFY_PEER)
    conn = BlockingConnection(url, ssl_domain=domain, user=user, password=password)
    conn.create_sender(queue).send(Message(body="100"))
    conn.close()


def transaction_across_a_failover(node):
    conn, work, orders, invoices = begin_invoice(int(node))
    print("ready", flush=True)
    sys.stdin.read()
    work.send(work.invoices, "and for the cup")
    equal(work.commit(), "committed")
    conn.close()
    equal((stored(orders), stored(invoices)), ([], [("pay for tea", 0), ("and for the cup", 0)]))


if len(sys.argv) == 1:
    print(*(name for name in list(globals()) if name.startswith("case_")), sep="\n")
else:
    globals()[sys.argv[1]](*sys.argv[2:])
    print("passed")
