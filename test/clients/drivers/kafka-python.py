"""Drives kafka-python. Usage: kafka-python.py FUNCTION JSON_ARGUMENTS, with JSON lines in and out."""

import json
import sys
from itertools import islice

from kafka import KafkaConsumer, KafkaProducer


def produce(address, topic, codec, headers):
    producer = KafkaProducer(
        bootstrap_servers=address,
        compression_type=None if codec == "none" else codec,
        key_serializer=str.encode,
        value_serializer=str.encode,
    )
    header_list = [(name, value.encode()) for name, value in headers.items()]
    for delivery in [producer.send(topic, **json.loads(line), headers=header_list) for line in sys.stdin]:
        delivery.get()
    producer.close()


def consume(address, topic, group, count):
    consumer = KafkaConsumer(
        topic, bootstrap_servers=address, group_id=group, auto_offset_reset="earliest", enable_auto_commit=False
    )
    for message in islice(consumer, count):
        headers = {name: value.decode() for name, value in message.headers}
        print(json.dumps({"key": message.key.decode(), "value": message.value.decode(), "headers": headers}))
    consumer.commit()
    consumer.close()


globals()[sys.argv[1]](**json.loads(sys.argv[2]))
