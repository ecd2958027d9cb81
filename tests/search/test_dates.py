from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from gateway.search.dates import named_period

NOW = datetime(2026, 10, 7, 15, 30, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "start", "stop"),
    [
        ("what happened in May 2026?", "2026-05-01", "2026-06-01"),
        ("on 3rd of Sept, 2025", "2025-09-03", "2025-09-04"),
        ("December 24, 2023", "2023-12-24", "2023-12-25"),
        ("2026-02-28", "2026-02-28", "2026-03-01"),
        ("2026-02", "2026-02-01", "2026-03-01"),
        ("am 5.3.2026", "2026-03-05", "2026-03-06"),
        ("in November", "2025-11-01", "2025-12-01"),
        ("on June 2", "2026-06-02", "2026-06-03"),
        ("during 2024", "2024-01-01", "2025-01-01"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
        ("today", "2026-10-07", "2026-10-08"),
        ("Yesterday", "2026-10-06", "2026-10-07"),
        ("last week", "2026-09-28", "2026-10-05"),
        ("this month", "2026-10-01", "2026-11-01"),
        ("last year", "2025-01-01", "2026-01-01"),
        ("three days ago", "2026-10-04", "2026-10-05"),
        ("a month ago", "2026-09-01", "2026-10-01"),
        ("in the past 2 weeks", "2026-09-23", "2026-10-08"),
        ("last 3 days", "2026-10-04", "2026-10-08"),
        ("last Wednesday", "2026-09-30", "2026-10-01"),
        ("31 February 2026", "2026-02-01", "2026-03-01"),
    ],
)
def test_a_named_period_is_read(text, start, stop):
    period = named_period(text, NOW)
    assert (str(period.start.date()), str(period.stop.date())) == (start, stop)


@pytest.mark.parametrize(
    "text",
    [
        "may I deploy",
        "a 2048 bit key",
        "port 2020",
        "the marketing plan",
        "Ubuntu 20.04",
        "2026-99",
        "deploys: why this may fail",
        "logging in may fail",
        "step 3 may fail",
        "the march to the sea",
        "the birthday of Jan",
        "what is in Jan's bag",
        "give Jan 20 euros",
        "the last may be best",
        "Was ist hier los?",
        "日本年金の手続き",
        "晚上月亮很圆",
        "a mars bar",
    ],
)
def test_other_words_and_numbers_name_no_period(text):
    assert named_period(text, NOW) is None


SAME_PERIODS = {
    "yesterday": "gestern; réunion hier; ayer; ontem; ieri; gisteren; wczoraj; вчера;"
    " dün; 昨日の会議; 昨天; 어제; أمس; कल क्या हुआ",
    "two days ago": "vorgestern; avant-hier; anteayer; позавчера; 一昨日; 前天; قبل يومين; the day before yesterday",
    "last week": "letzte Woche; la semaine dernière; la semana pasada; na semana passada; la settimana scorsa;"
    " vorige week; w zeszłym tygodniu; на прошлой неделе; geçen hafta; 先週何をした; 上周的会议; 지난주에;"
    " الأسبوع الماضي; पिछले हफ़्ते",
    "last month": "im letzten Monat; le mois dernier; el mes pasado; mês passado; в прошлом месяце;"
    " 先月; 上个月; 지난달",
    "last year": "letztes Jahr; l'année dernière; w ubiegłym roku; geçen yıl; 去年; 작년; السنة الماضية; पिछले साल",
    "this year": "dieses Jahr; cette année; este año; quest'anno; dit jaar; в этом году; bu yıl; 今年; 올해; इस साल",
    "three days ago": "vor drei Tagen; il y a 3 jours; hace tres días; há 3 dias; tre giorni fa; 3 dagen geleden;"
    " trzy dni temu; 3 дня назад; üç gün önce; ３日前に; 三天前; 3일 전; قبل ٣ أيام; तीन दिन पहले;"
    " I told Jan 3 days ago",
    "the past 2 weeks": "in den letzten zwei Wochen; ces 2 dernières semaines; las últimas dos semanas;"
    " за последние 2 недели; son iki hafta; 過去2週間; 最近两周; 지난 2주",
    "last Monday": "am Montag; lundi dernier; el lunes; na segunda-feira; lunedì scorso; w poniedziałek;"
    " в понедельник; geçen pazartesi; 先週の月曜日; 上周一; 지난 월요일",
    "3 May 2025": "am 3. Mai 2025; le 3 mai 2025; 3 de mayo de 2025; 3 maggio 2025; 3 mei 2025; 3 maja 2025;"
    " 3 мая 2025; 3 Mayıs 2025; 2025年5月3日に; 2025년 5월 3일; 3 مايو 2025; 3 मई 2025; 在2025-05-03那天",
    "2026-05": "in May; what did I do in may?; this May; the end of May; im Mai; en mai; en mayo; em maio; a maggio;"
    " in mei; w maju; в мае; Mayıs'ta; 5月の予定; 五月; 5월에; في مايو; मई में",
    "2026-01-05": "Jan 5; on Jan 5 we met; notes of the Jan 5 meeting; Jan 5th plans",
    "2025-11": "11月; 十一月; 11월",
}


@pytest.mark.parametrize(("plain", "others"), SAME_PERIODS.items(), ids=list(SAME_PERIODS))
def test_a_period_is_read_in_each_language(plain, others):
    period = named_period(plain, NOW)
    assert period
    assert [text for text in others.split("; ") if named_period(text, NOW) != period] == []


def test_a_day_is_that_of_the_caller_s_zone():
    period = named_period("today", NOW.astimezone(ZoneInfo("Asia/Tokyo")))
    assert period.start == datetime(2026, 10, 7, 15, tzinfo=UTC)
