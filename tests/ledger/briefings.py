"""Invented series of briefings, in the layouts that models use. They are model-written and model-labelled.

A label is written into its item as {new|MARKER}, {update|MARKER} or {repeat|MARKER|ITS FIRST TELLING}.
"""

import re

from benchmarks.repeats import Series

_LABEL = re.compile(r"\{(new|update|repeat)\|([^|}]+)(?:\|([^}]+))?\}")

HARBOUR = """
# ⚓ Harbour brief — 2031-03-03

## Rates
- **Containers:** The Tessel index stands at $1,840 a box (+2.1% on the week), its third rise in a row.
- **Fuel:** Marine gasoil costs $712 a tonne in Port Averly.

## Moves
1. **Norrvik Lines orders six methanol ships.** The $900M order goes to the Haldane yard, for delivery
   from 2033. [Trade Wire](https://wire.example/norrvik-order)

   *Why it matters:* methanol bunkering is still missing on the northern route.
2. **Dockers in Port Averly vote on a strike.** The ballot closes on 5 March, in 2 days.

   *Why it matters:* a third of the region's fruit passes through the port.
=====
# ⚓ Harbour brief — 2031-03-04

## Rates
- **Containers:** {repeat|Up for a third week|third rise in a row}, the Tessel index is at $1,840 a box.
- **Fuel:** Marine gasoil costs {update|$748 a tonne} in Port Averly.

## Moves
1. **{repeat|Six methanol vessels for Norrvik|orders six methanol ships}.** Haldane will build them for about
   $0.9B, with the first due in 2033. [Trade Wire](https://wire.example/norrvik-order?utm_source=mail)

   *Why it matters:* the northern route has nowhere to bunker methanol.
2. **{new|Customs software fails in Brenmouth}.** Some 400 lorries are waiting at the gate.

   *Why it matters:* drivers' hours run out tonight.
3. **Port Averly strike ballot.** {repeat|Dockers vote until tomorrow|vote on a strike}, 5 March.

   *Why it matters:* fruit importers have no other port.
=====
# ⚓ Harbour brief — 2031-03-06

## Moves
1. **Dockers in Port Averly {update|vote for a strike}.** It starts on 12 March.

   *Why it matters:* a third of the region's fruit passes through the port.
2. **{new|Selkirk Lines orders four methanol ships}.** The $610M order goes to the Haldane yard.

   *Why it matters:* the yard is now full until 2035.
3. **Brenmouth customs outage.** {repeat|About 400 lorries were held|Customs software fails} at the gate.

   *Why it matters:* hauliers may claim costs.
"""

MATIN = """
# Revue du matin, 3 mars 2031

### Le pont de Varennac fermé
Le pont de Varennac est fermé depuis lundi, après la découverte d'une fissure dans une pile.

### Un budget en débat
Le conseil régional examinera jeudi un budget de 1,2 milliard d'euros.

---
Bonne journée !
=====
# Revue du matin, 7 mars 2031

### Varennac toujours sans pont
Une fissure dans une pile {repeat|prive la ville de son pont|est fermé depuis lundi}, fermé depuis lundi.

### Le budget régional
Le conseil régional {update|a rejeté jeudi} le budget de 1,2 milliard d'euros.

### Une comète
{new|La comète Ardel} sera visible à l'œil nu samedi soir.

---
Bonne journée !
"""

COMMUNITY = """
# 开源社区日报 2031-03-03

## 热门文章

1.  **[Small Queues, Big Wins](https://posts.example/queues)**
    *   点赞: 41 | 评论: 9
    *   一句话：作者说明了为什么短队列能降低延迟。

2.  **[I Deleted My Cache](https://posts.example/cache)**
    *   点赞: 18 | 评论: 2
    *   一句话：删除缓存之后，系统反而更快了。

## 行情

| 指数 | 收盘 | 涨跌 |
| --- | --- | --- |
| 云计算指数 | 4,120.5 | +0.8% |
| 芯片指数 | 9,310.2 | -1.1% |
=====
# 开源社区日报 2031-03-04

## 今日精选

1.  **[I Deleted My Cache](https://posts.example/cache)** | 👍 55
    *   **核心价值：** {repeat|一次关于去掉缓存层的复盘|删除缓存之后}。

2.  **[I Deleted My Tests](https://posts.example/tests)** | 👍 12
    *   **核心价值：** {new|删除测试之后，发布反而更慢了}。

## 行情

| 指数 | 点位 | 变化 |
| --- | --- | --- |
| 云计算指数 | {repeat|4,120.5 点|4,120.5} | 上涨 0.8% |
| 芯片指数 | {update|9,488.0} | +1.9% |
"""


def _series(name, text):
    reports = text.strip().split("\n=====\n")
    labels = [
        {"report": number, "label": label, "marker": marker, "first": first}
        for number, report in enumerate(reports)
        for label, marker, first in _LABEL.findall(report)
    ]
    return Series(name, [_LABEL.sub(r"\2", report) for report in reports], labels)


SERIES = {
    "bullets with details": _series("harbour", HARBOUR),
    "prose under headlines, in French": _series("matin", MATIN),
    "links and tables, in Chinese": _series("community", COMMUNITY),
}
