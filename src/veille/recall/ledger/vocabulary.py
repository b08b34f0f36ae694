"""The words that the ledger knows. Any other word is taken for a fact, so a gap here costs only a repeat.

Entries are separated by spaces, and `_` joins the words of a phrase. English is listed uninflected.
A word that is empty in one language and a fact in another ("war", "son", "die") is left out or kept apart.
"""

# Words that a rewording may add or drop.
EMPTY = """
a an the this that these those it its they their them we our you your there here which who of in on at to for
from by with as and or also too is are was were be been being am has have had having do does did s re ve so
now just today yesterday recently newly currently presently already finally officially formally still indeed
actually really simply basically essentially notably importantly interestingly additionally furthermore
moreover meanwhile however successfully very quite please new brand_new latest fresh per
into onto within across via about regarding concerning while whilst plus both own got get gets upon version
fyi btw icymi reminder heads_up note_that please_note of_note worth_noting as_a_reminder in_addition in_fact
as_well as_well_as along_with together_with at_the_moment at_present right_now as_of_now as_of_today
this_week earlier_today this_morning as_mentioned as_noted as_reported as_previously_reported as_before
as_mentioned_earlier as_noted_earlier as_reported_earlier as_previously_mentioned as_previously_noted
in_case_you_missed_it for_your_information for_the_record by_the_way it_turns_out good_news in_other_news
in_short to_recap in_order_to a_total_of in_total going_forward
experiencing seeing showing anymore include including comes_with
le la les l un une des du de d et est sont a_été ont_été été ont au aux à en dans sur avec par ce cet cette
ces sa ses leur leurs dorénavant nouveaux nouvel qui que qu
se désormais maintenant aujourd_hui actuellement déjà aussi également vient_de nouveau nouvelle
der das dem den ein eine einen einem einer eines und ist
sind wurde wurden wird werden worden inzwischen mittlerweile haben im zu zum zur
von vom beim mit für auf bei jetzt nun heute
bereits auch aktuell derzeit soeben gerade ab_sofort neue neuen neues
el los las una del al y es está están ha han sido fue con por para su sus ya ahora hoy también actualmente
acaba_de nuevo nueva nuevos nuevas versión il lo gli di della
dei è stato stata sono nel nella ora oggi già anche nuovo
nuova versione o um uma da em na foi são com agora hoje já também novo nova versão het een van zijn werd nu
vandaag ook nieuwe versie w z i się jest są został została zostało już teraz dziś dzisiaj właśnie obecnie
także również oraz nowy nowa nową wersja wersję в на и с был была было были уже теперь сейчас сегодня также
новый новая новую версия версию och är har ett
的 了 已 已经 已經 现已 现在 現在 目前 今天 今日 正式 刚刚 是 也 并 和 版本 最新
は が を に の で と も です でした ます ました します しました した する された されました されます
されています しています している になりました となりました 本日 バージョン 오늘 현재 이제 버전
"""
# Empty as well, but only in an item that has one of the second words.
EMPTY_IN_GERMAN = (
    "die hat",
    "der das dem den ein eine einen und ist sind wurde wurden für von mit jetzt hat",
)
# Empty words that say who does what to whom, so that their place counts.
PIVOTS = "to from by for of in on at with into à de par von zu para por в на が を に は の"

# Each line is one meaning. Its first entry stands for the others.
SYNONYMS = """
release launch ship publish roll_out is_out are_out now_out out_now put_out available live go_live went_live
+ debut arrive land made_available make_available push_out came_out come_out
+ publié publiée sorti sortie lancé lancée publie lance disponible veröffentlicht erschienen verfügbar
+ lanzado lanzada lanzó lanza publicado publicada publicó publica rilasciato rilasciata disponibile lançado
+ lançada lançou lança disponível uitgebracht beschikbaar wydał wydała wydano wydana opublikował opublikowano
+ lancent lancés publiés startet gestartet uruchomił uruchomiła uruchamia udostępnił udostępnia wydaje
+ запустил запустила запустили запускает запущен выпускает выпустили опубликовал опубликовала
+ выпустил выпустила выпущен выпущена вышел вышла 发布 發布 推出 上线 リリース 公開 출시
announce unveil reveal announcement dévoile dévoilé
+ vorgestellt angekündigt ogłosił ogłasza объявил объявила анонсировал
+ annonce annoncé anuncia anunció anunciado 宣布 発表
add introduce bring brought gain addition ajoute ajouté añade agrega añadido
+ ajout añadió agregó hinzugefügt dodano dodał dodaje
+ добавил добавлен добавлена добавлено 新增 增加了 添加 追加
fix resolve patch repair solve correct address corrige
+ corrigé correction corrigió solucionado naprawiono poprawiono исправлен исправлена исправили
+ résolu behoben behebt corregido resuelto 修复 修正
increase rise rose risen raise climb grow grew grown go_up went_up gone_up goes_up jump hike
+ hausse augmentation subida aumento podnosi podniósł повысил повысила повышает повышена 提高 引き上げ
+ augmente augmenté steigt gestiegen erhöht sube subió aumenta aumentó 上涨 上調 上调 値上げ
decrease fall fell fallen drop lower reduce cut decline go_down went_down gone_down goes_down reduction slash
+ senkt réduit redujo obniża obniżył obniżyła снизил снизила снижает снижена 降低 引き下げ
+ baisse baissé sinkt gesunken gesenkt baja bajó 下跌 下降 下调 値下げ
remove delete removal eliminate
acquire buy bought purchase acquisition take_over took_over
+ rachète racheté acquiert acquis kauft gekauft übernimmt übernommen compró adquiere adquirió
+ kupił kupuje przejął przejmuje купил купила покупает приобрел приобрела 收购 買収
price cost pricing priced_at
say said tell told
improve enhance improvement enhancement boost
change modify alter modification adjust revise amend
start begin began begun commence kick_off
finish complete conclude wrap_up
stop halt cease
close shut shut_down closure
cancel call_off scrap cancellation
postpone delay defer push_back put_off
approve okay greenlight approval sign_off_on aprueba aprobó aprobado
reject turn_down refuse rejection
allow let permit
require need
show display
limit cap
rename rebrand
replace supersede
upgrade bump
redesign revamp overhaul
receive obtain
prevent avert
study research
car automobile
use utilize utilise
help assist
choose chose chosen select pick
appoint hire recruit
resign step_down quit
find found discover identify detect
investigate look_into probe examine
move relocate migrate
expand extend broaden widen
offer provide
build built construct
keep kept retain
win won
make made
take took taken
give gave given
hold held
sell sold
pay paid
hit strike struck
affect impact
warn caution
plan intend
schedule slate
retire sunset discontinue phase_out
bug defect glitch issue problem
vulnerability flaw security_hole security_flaw security_vulnerability
outage downtime
company firm
customer client
employee staff worker
app application
documentation docs
configuration config
repository repo
information info
feature capability functionality
big large huge
quick fast rapid speedy
quicker faster speedier
cheaper less_expensive
simplify streamline
happen occur take_place took_place
bigger larger
several multiple various
approximately roughly around circa approx
because because_of due_to owing_to caused_by as_a_result_of thanks_to
after following
before prior_to ahead_of
over more_than above
under less_than fewer_than below
every each
during amid
worldwide globally
automatic automatically
significant significantly substantial substantially considerably
month monthly mo
year yearly annual annually yr
hour hr hrs
minute min mins
million mn mio millones millón millionen mln млн
billion bn milliard milliarden mrd mld млрд
instead instead_of rather_than in_place_of
funding funding_round financing
later or_later or_newer or_higher or_above and_later and_newer
mandatory compulsory obligatory
ceo chief_executive chief_executive_officer
cfo chief_financial_officer
partner team_up collaborate
layoff lay_off laid_off
sue file_suit_against
enable turn_on switch_on
disable turn_off switch_off
usa united_states
uk united_kingdom
eu european_union
ai artificial_intelligence
second secs
maximum max
percent % pct per_cent
$ usd dollar
€ eur euro
£ gbp
will going_to ll
can able_to users_can you_can possible_to lets_you allows_you_to
not no never no_longer
"""
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
MONTHS = "january february march april may june july august september october november december"

# Meanings that happen once. An item with one is an event and not a state, unless it says it is current.
EVENTS = "release announce add fix acquire merge post appoint win find say"
CURRENT = "latest current currently newest stable available live"

NEGATIONS = """
not without none neither nor non pas jamais aucun sans nicht kein keine keinen ohne nie nunca sin não sem
senza niet geen bez не нет без inte ikke ei değil tidak không 不 未 没 沒 无 無 非 ない ません 안 못
"""
WELL = """
up ok okay operational online healthy normal normally recover recovery restore resolve fix back working stable
open reopen available in_stock restock pass green succeed success good fine clear enable active resume add yes
reachable running live lift approve support
rétabli opérationnel opérationnels résolu disponible ouvert en_ligne verfügbar erreichbar behoben läuft wieder
geöffnet operativo restablecido resuelto funciona abierto działa работает восстановлен доступен
正常 恢复 恢復 復旧 稼働 有货 정상 복구
"""
UNWELL = """
down outage offline unhealthy degrade fail failure broken error unavailable unreachable unresponsive disrupt
disruption close closure sold_out out_of_stock red critical disable inactive suspend pause stop remove off
slow delay cancel block investigate incident reject unsupported timeout timing_out
panne hors_ligne indisponible fermé ausgefallen ausfall
störung gestört geschlossen caído caída cerrado agotado
awaria упал недоступен сбой 故障 宕机 中断 障害 停止 ダウン 缺货 장애 중단
"""
# Words whose loss changes what is claimed.
HEDGES = """
will would may might could should can must if unless until but except only pending plan propose expect likely
unlikely possible possibly probably perhaps allege allegedly reportedly rumor rumour unconfirmed draft beta
alpha preview experimental candidate partial partially partly temporary temporarily tentative almost nearly
soon tomorrow next former fake false limited some most
few again early late over under before after minor major
approximately provisional preliminary potential suspect attempt optional private public free
"""
# States that come and go.
CONDITIONS = """
down outage offline unhealthy degrade failing broken unavailable unreachable unresponsive disrupt disruption
timeout timing_out error sold_out out_of_stock in_stock operational healthy normal online reachable up
panne hors_ligne indisponible opérationnel opérationnels ausgefallen ausfall störung gestört erreichbar caído
caída funciona awaria działa упал недоступен сбой работает 故障 宕机 中断 障害 ダウン 正常 장애
"""
# What may happen on one day and again on the next, as written.
OCCURRENCES = """
failed crashed restarted rebooted timed succeeded completed triggered spiked échoué fehlgeschlagen falló
"""
# A number after one of these says which one is meant.
LABELS = """
item issue ticket story article post entry event build job task order case incident episode chapter part pr
request number invoice
"""
# At the start of a sentence, these point back to the one before.
LEANING = """
it its this that these those they their he she his her both but however so therefore then instead otherwise
il elle ils elles cela ce cette mais es er sie dies diese aber esto este esta pero ale он она они это но
它 这 该 但 其 そ こ 同
"""
CONNECTIVES = "meanwhile also additionally finally today yesterday furthermore moreover plus"
# What a state is said with, apart from whose state it is.
ANY_SUBJECT = """
all every everything system service thing issue status state again fully completely back return remain look
seem appear go went experience report increase decrease price month year run operate
tout tous systèmes alle alles systeme todo todos
sistemas servicios 所有 全部 系统 服务 すべて システム サービス
"""
# Labels of a line that describes the line above it.
FIELDS = """
price status state location date time deadline link url source version severity salary author summary detail
description impact type category size rating score stock availability company where when why note reason
prix statut lieu preis ort datum precio estado fecha 价格 状态 価格 状態
"""

TITLES = """
report digest briefing brief bulletin roundup round_up summary update news newsletter recap overview rundown
watch check highlight headline edition snapshot rapport résumé actualités nouvelles nouveautés bericht
zusammenfassung nachrichten neuigkeiten überblick informe resumen noticias novedades notizie riepilogo resumo
notícias nieuws raport wiadomości podsumowanie aktualności новости сводка отчёт обзор
报告 日报 简报 摘要 新闻 更新 动态 レポート ニュース まとめ 更新情報 뉴스 요약 소식
"""
# What is said around the items, and is about the report itself.
CHATTER = """
hello hi hey greetings good morning afternoon evening night day daily week weekly weekend month hourly welcome
team everyone folks all thanks thank regards best kind cheers bye goodbye sincerely enjoy happy great nice
wonderful hope help let me my know if any anything else question want need like would more further detail
information see soon tomorrow next time stay tune keep posted eye monitor will can m what happen
change find since last previous run look quick short following below item thing story key top main notable
important worth knowing noting interesting recent current end wrap wrap_up nothing other some few
several couple glance generate sure certainly course feel_free ask reach_out read reading far again back going
got catch_up attention radar dear got_it spot notice gather compile everything talk
bonjour bonsoir salut voici voilà bonne journée merci
cordialement jour semaine dernières quoi neuf demain votre
hallo guten morgen tag hier grüße viele danke schönen
woche neuesten heutigen bis hola buenos días aquí saludos
gracias día semana últimas hasta mañana ciao buongiorno ecco grazie olá bom dia obrigado dzień dobry oto
pozdrawiam najnowsze привет доброе утро вот спасибо 你好 您好 早上好 以下 如下 谢谢 每日 本周
おはようございます こんにちは 以上 今週 お知らせ 안녕하세요
"""
# Headings that sort items and name no subject.
CATEGORIES = """
release announce feature improve product general misc miscellaneous topic article post link source note
development finding result list status changelog log entry event activity section takeaway point tl dr tldr
industry tech technology world business security bug_fixes fixes bugfixes continuing ongoing earlier older
previously background context breaking alert big picture scoop land stuff bit piece competitor
"""
CALENDAR = """
monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun utc gmt
cet cest est edt pst pdt pm janvier février
mars avril mai juin juillet août septembre octobre novembre décembre
lundi mardi mercredi jeudi vendredi samedi dimanche januar februar märz juni juli oktober dezember montag
dienstag mittwoch donnerstag freitag samstag sonntag enero febrero marzo abril mayo junio julio agosto
septiembre octubre noviembre diciembre lunes martes miércoles jueves viernes sábado domingo
"""
