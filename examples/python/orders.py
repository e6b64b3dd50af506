"""Puts an order on a queue and gets it back, over AMQP with Qpid Proton."""

import sys

from proton import Message
from proton.utils import BlockingConnection

if len(sys.argv) != 3:
    sys.exit("usage: python3 orders.py HOST:PORT QUEUE")
server, queue = sys.argv[1:]

conn = BlockingConnection(server)
try:
    # send returns once the message is synced on a majority of the nodes.
    conn.create_sender(queue).send(Message(body="tea", durable=True, properties={"region": "EU"}))

    receiver = conn.create_receiver(queue)
    order = receiver.receive()
    print(f"received an order for {order.body} from {order.properties['region']}")
    # Without this the message returns to the queue.
    receiver.accept()
finally:
    conn.close()
