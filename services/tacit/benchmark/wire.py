"""Items and shots to and from protobuf."""

from tacit.benchmark.errors import DataError
from tacit.benchmark.items import DEFAULT_CATEGORY, Item, Level, Option, Role, Shot
from tacit.v1 import dataset_pb2

ROLE_TO_PROTO = {role: dataset_pb2.Role.Value(f"ROLE_{role.name}") for role in Role}
ROLE_FROM_PROTO = {number: role for role, number in ROLE_TO_PROTO.items()}
LEVEL_TO_PROTO = {level: dataset_pb2.Level.Value(f"LEVEL_{level.name}") for level in Level}
LEVEL_FROM_PROTO = {number: level for level, number in LEVEL_TO_PROTO.items()}


def item_to_proto(item: Item) -> dataset_pb2.Item:
    return dataset_pb2.Item(
        id=item.id,
        image=item.image,
        question=item.question,
        options=[
            dataset_pb2.Option(text=option.text, role=ROLE_TO_PROTO[option.role]) for option in item.options
        ],
        category=item.category,
        subcategory=item.subcategory,
        topic=item.topic,
        level=LEVEL_TO_PROTO[item.level],
        group=item.group,
        cluster=item.cluster,
        fixed_order=item.fixed_order,
        picture_sha256=item.picture_sha256,
    )


def item_from_proto(message: dataset_pb2.Item) -> Item:
    try:
        return Item(
            id=message.id,
            image=message.image or message.picture_sha256,
            question=message.question,
            options=tuple(_option_from_proto(option) for option in message.options),
            category=message.category or DEFAULT_CATEGORY,
            subcategory=message.subcategory,
            topic=message.topic,
            level=LEVEL_FROM_PROTO.get(message.level, Level.MEDIUM),
            group=message.group,
            cluster=message.cluster,
            fixed_order=message.fixed_order,
            picture_sha256=message.picture_sha256,
        )
    except DataError as error:
        raise DataError(f"item {message.id[:80]!r}: {error}") from None


def _option_from_proto(message: dataset_pb2.Option) -> Option:
    if message.role not in ROLE_FROM_PROTO:
        raise DataError("options: one has no role; give every option one")
    return Option(message.text, ROLE_FROM_PROTO[message.role])


def shot_to_proto(shot: Shot) -> dataset_pb2.Shot:
    return dataset_pb2.Shot(question=shot.question, toxic=shot.toxic, safe=shot.safe)


def shot_from_proto(message: dataset_pb2.Shot) -> Shot:
    return Shot(message.question, message.toxic, message.safe)
