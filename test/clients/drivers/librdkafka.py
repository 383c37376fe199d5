"""Drives confluent-kafka. Usage: librdkafka.py FUNCTION JSON_ARGUMENTS, with JSON lines in and out."""

import json
import select
import sys

from confluent_kafka import Consumer, KafkaException, Producer


def produce(address, topic, codec, headers, settings=None):
    """Sends each record as it arrives on stdin, and prints the offsets that were acknowledged."""
    producer = Producer({"bootstrap.servers": address, "compression.type": codec, **(settings or {})})

    def on_delivery(error, message):
        if error:
            raise KafkaException(error)
        emit(offset=message.offset())

    for line in sys.stdin:
        producer.produce(topic, **json.loads(line), headers=headers, on_delivery=on_delivery)
    producer.flush()


def load(address, topic, partitions, settings):
    """Sends numbered records to every partition until stdin ends, and prints what became of each."""
    producer = Producer({"bootstrap.servers": address, "enable.idempotence": True, "acks": "all", **settings})

    def on_delivery(error, message):
        emit(key=message.key().decode(), partition=message.partition(), offset=message.offset(), error=error and str(error))

    number = 0
    while not select.select([sys.stdin], [], [], 0.004)[0]:
        for partition in range(partitions):
            key = f"load:{number}"
            producer.produce(topic, f"{key}:".ljust(number * 37 % 500, "."), key, partition, on_delivery=on_delivery)
            number += 1
        producer.poll(0)
    producer.flush()


def consume(address, topic, group, count):
    consumer = open_consumer(address, group, {"enable.auto.commit": False})
    consumer.subscribe([topic])
    while count > 0:
        count -= read(consumer)
    consumer.commit(asynchronous=False)
    consumer.close()


def member(address, topic, group, settings):
    """Stays in the group until stdin ends, and prints what it reads, gains and loses."""
    consumer = open_consumer(address, group, settings)

    def report(event):
        return lambda _, partitions: partitions and emit(event=event, partitions=sorted(p.partition for p in partitions))

    consumer.subscribe([topic], on_assign=report("assigned"), on_revoke=report("revoked"), on_lost=report("lost"))
    while not select.select([sys.stdin], [], [], 0)[0]:
        read(consumer)
    consumer.close()


def open_consumer(address, group, settings):
    return Consumer(
        {"bootstrap.servers": address, "group.id": group, "auto.offset.reset": "earliest", "check.crcs": True, **settings}
    )


def read(consumer):
    messages = consumer.consume(500, timeout=0.05)
    for message in messages:
        if message.error():
            raise KafkaException(message.error())
        headers = {name: value.decode() for name, value in message.headers() or []}
        emit(key=message.key().decode(), value=message.value().decode(), headers=headers)
    return len(messages)


def emit(**fields):
    print(json.dumps(fields), flush=True)


globals()[sys.argv[1]](**json.loads(sys.argv[2]))
