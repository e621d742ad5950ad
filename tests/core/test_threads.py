from itertools import count, islice

from countcost.core import threads


def test_work_ahead_keeps_the_order_and_holds_few_items():
    taken = []

    def items():
        for item in count():
            taken.append(item)
            yield item

    results = threads.ahead(lambda item: (item, len(taken)), items())
    assert next(results) == (0, 1)
    assert [item for item, _ in islice(results, 50)] == list(range(1, 51))
    assert len(taken) <= 51 + threads.WORKERS
    results.close()
