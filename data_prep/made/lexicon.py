"""The words of the made grammar. Within a class, earlier words are drawn more often."""


def _table(text: str) -> list[list[str]]:
    return [[field.replace("_", " ") for field in entry.split()] for entry in text.split(",")]


# Gender (w: a weak masculine), singular, plural, English singular, and the English plural unless it just adds -s.
NOUNS = {
    "person": _table("""
        m Mann Männer man men, f Frau Frauen woman women, n Kind Kinder child children, w Junge Jungen boy,
        n Mädchen Mädchen girl, m Lehrer Lehrer teacher, m Freund Freunde friend, f Mutter Mütter mother,
        m Vater Väter father, f Schwester Schwestern sister, m Bruder Brüder brother, m Arzt Ärzte doctor,
        w Student Studenten student, w Nachbar Nachbarn neighbour, f Tochter Töchter daughter, m Sohn Söhne son,
        m Koch Köche cook, w Bauer Bauern farmer, f Tante Tanten aunt, m Onkel Onkel uncle, m Gast Gäste guest,
        m Bäcker Bäcker baker, f Sängerin Sängerinnen singer, m Fahrer Fahrer driver, m Maler Maler painter,
        f Tänzerin Tänzerinnen dancer, m König Könige king, f Königin Königinnen queen, w Tourist Touristen tourist,
        m Kellner Kellner waiter, m Gärtner Gärtner gardener, w Pilot Piloten pilot, m Richter Richter judge,
        f Anwältin Anwältinnen lawyer, m Dichter Dichter poet, w Soldat Soldaten soldier, m Jäger Jäger hunter,
        w Kunde Kunden customer, m Dieb Diebe thief thieves, f Großmutter Großmütter grandmother,
        m Schneider Schneider tailor, w Matrose Matrosen sailor, m Bürgermeister Bürgermeister mayor"""),
    "animal": _table("""
        m Hund Hunde dog, f Katze Katzen cat, n Pferd Pferde horse, m Vogel Vögel bird, f Kuh Kühe cow,
        f Maus Mäuse mouse mice, n Schwein Schweine pig, f Ente Enten duck, f Ziege Ziegen goat, w Bär Bären bear,
        m Fuchs Füchse fox foxes, n Kaninchen Kaninchen rabbit, w Löwe Löwen lion, m Esel Esel donkey,
        f Gans Gänse goose geese, m Wolf Wölfe wolf wolves, w Affe Affen monkey, m Frosch Frösche frog,
        f Eule Eulen owl, n Lamm Lämmer lamb, w Elefant Elefanten elephant, f Schlange Schlangen snake"""),
    "food": _table("""
        m Apfel Äpfel apple, m Kuchen Kuchen cake, f Suppe Suppen soup, n Ei Eier egg, f Wurst Würste sausage,
        f Kartoffel Kartoffeln potato potatoes, f Banane Bananen banana, m Salat Salate salad, f Birne Birnen pear,
        f Tomate Tomaten tomato tomatoes, n Brötchen Brötchen roll, f Zwiebel Zwiebeln onion, m Keks Kekse biscuit,
        f Karotte Karotten carrot, m Pilz Pilze mushroom, f Gurke Gurken cucumber, f Pflaume Pflaumen plum,
        f Kirsche Kirschen cherry cherries, f Zitrone Zitronen lemon, f Nuss Nüsse nut, m Kürbis Kürbisse pumpkin"""),
    "text": _table("""
        n Buch Bücher book, m Brief Briefe letter, f Zeitung Zeitungen newspaper, n Gedicht Gedichte poem,
        f Geschichte Geschichten story stories, m Roman Romane novel, f Nachricht Nachrichten message,
        m Bericht Berichte report, n Rezept Rezepte recipe, f Antwort Antworten answer, f Liste Listen list,
        m Vertrag Verträge contract, n Märchen Märchen fairy_tale, f Einladung Einladungen invitation"""),
    "thing": _table("""
        n Auto Autos car, m Ball Bälle ball, f Tasche Taschen bag, m Tisch Tische table, m Stuhl Stühle chair,
        n Fahrrad Fahrräder bicycle, m Hut Hüte hat, f Lampe Lampen lamp, m Schlüssel Schlüssel key,
        f Jacke Jacken jacket, n Hemd Hemden shirt, f Flasche Flaschen bottle, m Schuh Schuhe shoe,
        n Messer Messer knife knives, f Tasse Tassen cup, m Koffer Koffer suitcase, f Uhr Uhren clock,
        n Kleid Kleider dress dresses, m Teller Teller plate, f Gitarre Gitarren guitar, n Boot Boote boat,
        m Korb Körbe basket, f Kiste Kisten box boxes, m Mantel Mäntel coat, n Bett Betten bed, m Ring Ringe ring,
        f Kerze Kerzen candle, m Spiegel Spiegel mirror, m Löffel Löffel spoon, f Gabel Gabeln fork,
        n Kissen Kissen pillow, m Teppich Teppiche carpet, f Leiter Leitern ladder, m Eimer Eimer bucket,
        f Geige Geigen violin, n Zelt Zelte tent, m Besen Besen broom, f Puppe Puppen doll, n Seil Seile rope,
        m Regenschirm Regenschirme umbrella, f Trommel Trommeln drum, n Handtuch Handtücher towel"""),
    "place": _table("""
        n Haus Häuser house, m Garten Gärten garden, f Schule Schulen school, m Park Parks park,
        f Küche Küchen kitchen, m Wald Wälder forest, f Kirche Kirchen church churches, n Dorf Dörfer village,
        m Bahnhof Bahnhöfe station, n Hotel Hotels hotel, m Laden Läden shop, n Büro Büros office,
        f Scheune Scheunen barn, n Museum Museen museum, m Turm Türme tower, f Fabrik Fabriken factory factories,
        n Schloss Schlösser castle, f Hütte Hütten hut, n Krankenhaus Krankenhäuser hospital, f Mühle Mühlen mill,
        f Bibliothek Bibliotheken library libraries, f Werkstatt Werkstätten workshop, f Höhle Höhlen cave"""),
}

_LIVING = """klein small, alt old, jung young, groß big, müd tired, hungrig hungry, klug clever, traurig sad,
    freundlich friendly, stark strong, glücklich happy, krank sick, faul lazy, mutig brave, ruhig calm, wütend angry,
    neugierig curious, schüchtern shy, durstig thirsty, stolz proud"""
_BUILT = """neu new, alt old, klein small, groß big, rot red, schön beautiful, blau blue, weiß white, grün green,
    schwarz black, gelb yellow, schmutzig dirty, sauber clean, grau grey, braun brown, hässlich ugly"""
ADJECTIVES = {
    "person": _table(f"{_LIVING}, reich rich, arm poor, höflich polite, ehrlich honest, berühmt famous"),
    "animal": _table(f"{_LIVING}, wild wild, zahm tame"),
    "food": _table("frisch fresh, gut good, warm warm, kalt cold, süß sweet, lecker tasty, heiß hot, salzig salty"),
    "text": _table("lang long, kurz short, neu new, wichtig important, lustig funny, langweilig boring, geheim secret"),
    "thing": _table(f"{_BUILT}, schwer heavy, billig cheap, kaputt broken, nass wet, rund round"),
    "place": _table(f"{_BUILT}, leer empty, riesig huge, verlassen abandoned"),
}

# Infinitive, third person, participle, English base and past, and the classes of object. + marks a dative object,
# and | a prefix that separates.
VERBS = _table("""
    sehen sieht gesehen see saw person/animal/thing/place, kaufen kauft gekauft buy bought thing/food,
    suchen sucht gesucht look_for looked_for person/animal/thing/text, essen isst gegessen eat ate food,
    finden findet gefunden find found animal/thing/text, lesen liest gelesen read read text,
    helfen hilft geholfen help helped +person, schlafen schläft geschlafen sleep slept -,
    schreiben schreibt geschrieben write wrote text, besuchen besucht besucht visit visited person/place,
    brauchen braucht gebraucht need needed thing/food, arbeiten arbeitet gearbeitet work worked -,
    an|rufen ruft angerufen call called person, tragen trägt getragen carry carried thing,
    verkaufen verkauft verkauft sell sold thing/food/animal, kochen kocht gekocht cook cooked food,
    füttern füttert gefüttert feed fed animal, spielen spielt gespielt play played -,
    danken dankt gedankt thank thanked +person, hören hört gehört hear heard person/animal,
    waschen wäscht gewaschen wash washed thing/food, malen malt gemalt paint painted person/animal/place,
    ein|laden lädt eingeladen invite invited person, singen singt gesungen sing sang -,
    verlieren verliert verloren lose lost thing/text, treffen trifft getroffen meet met person,
    reparieren repariert repariert repair repaired thing, fragen fragt gefragt ask asked person,
    tanzen tanzt getanzt dance danced -, verstehen versteht verstanden understand understood person/text,
    bauen baut gebaut build built place, fangen fängt gefangen catch caught animal,
    warten wartet gewartet wait waited -, schneiden schneidet geschnitten cut cut food,
    vergessen vergisst vergessen forget forgot thing/text, mit|bringen bringt mitgebracht bring brought thing/food,
    lachen lacht gelacht laugh laughed -, verstecken versteckt versteckt hide hid thing/text,
    vertrauen vertraut vertraut trust trusted +person, putzen putzt geputzt clean cleaned thing,
    stehlen stiehlt gestohlen steal stole thing/food, beobachten beobachtet beobachtet watch watched person/animal,
    bestellen bestellt bestellt order ordered food/thing, übersetzen übersetzt übersetzt translate translated text,
    weinen weint geweint cry cried -, retten rettet gerettet rescue rescued person/animal,
    loben lobt gelobt praise praised person, aus|wählen wählt ausgewählt choose chose thing/food/text,
    wecken weckt geweckt wake woke person/animal,
    beschreiben beschreibt beschrieben describe described person/place/thing,
    drucken druckt gedruckt print printed text, werfen wirft geworfen throw threw thing/food,
    träumen träumt geträumt dream dreamed -, verzeihen verzeiht verziehen forgive forgave +person,
    zeichnen zeichnet gezeichnet draw drew animal/thing/place
""")

# Singular, plural, and the English for the third person singular and for the rest.
MODALS = _table("will wollen wants_to want_to, kann können can can, muss müssen must must, darf dürfen may may")
TIMES = _table("""heute today, am_Morgen in_the_morning, am_Abend in_the_evening, am_Montag on_Monday,
    im_Sommer in_summer, am_Sonntag on_Sunday, im_Winter in_winter, nachts at_night, am_Freitag on_Friday,
    im_Herbst in_autumn, mittags at_noon, am_Mittwoch on_Wednesday, im_Frühling in_spring, jede_Woche every_week""")
PREPOSITIONS = _table("in in, vor in_front_of, hinter behind, neben next_to, bei near")
CONJUNCTIONS = _table("weil because, wenn if, obwohl although, während while, bevor before")
NUMBERS = _table("zwei two, drei three, viele many, vier four, einige some, fünf five, sechs six, zehn ten")
POSSESSIVES = _table("mein my, dein your, unser our, sein his")

# Parts of French sentences, for pairs in the wrong language.
FRENCH = [
    _table("""
        Le_facteur, Ma_voisine, Un_vieux_pêcheur, La_petite_fille, Notre_professeur, Le_boulanger, Elle, Son_frère,
        Une_jeune_femme, Le_médecin, Mon_cousin, Cet_enfant"""),
    _table("cherche, regarde, achète, a_trouvé, apporte, veut_vendre, a_oublié, dessine, choisit, doit_cacher"),
    _table("""une_pomme_verte, les_clés, un_beau_livre, la_vieille_voiture, deux_chaises, un_chapeau_noir, le_journal,
        des_fleurs_jaunes, une_lettre, trois_gâteaux, le_petit_chien, une_bouteille_vide"""),
    _table("""dans_le_jardin, ce_matin, devant_la_gare, au_marché, près_de_l'église, chaque_dimanche, avec_ses_amis,
        derrière_la_maison, pendant_la_nuit, à_l'école"""),
]
