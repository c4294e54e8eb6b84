"""Common German nouns whose forms do not tell the masculine from the neuter.

The lists are model-written. They omit nouns that have both genders, such as "Teil" and "Band".
"""

NEUTER_NOUNS = frozenset(
    """Abbild Amt Angebot Attribut Auge Auto Bad Bauteil Becken Bein Beispiel Bett Bild Bit Blatt
    Blech Blei Blut Boot Brett Buch Bündel Byte Chassis Dach Datum Detail Display Dreieck Drittel
    Einzelteil Eisen Ende Ereignis Ersatzteil Etikett Fach Fass Feld Fell Fenster Fett Feuer
    Fleisch Formteil Futter Garn Gas Gatter Gebiet Gebläse Gebäude Gefäß Gehäuse Geld Gelenk Gemisch
    Gerät Geräusch Gerüst Geschäft Gesetz Gestell Getriebe Gewebe Gewicht Gewinde Gewässer Gift
    Gitter Glas Gleis Glied Gold Haar Harz Haus Heft Herz Holz Icon Intervall Jahr Joch Kabel
    Kapitel Kind Kissen Klima Konto Konzept Korn Kreuz Kupfer Label Lager Land Laub Layout Leder
    Licht Loch Maß Material Medium Meer Mehl Menü Merkmal Metall Mittel Modell Muster Netz Niveau
    Objekt Ohr Öl Organ Paar Paket Papier Pedal Pixel Plugin Polster Polymer Portal Präfix Prinzip
    Produkt Profil Projekt Protokoll Prozent Pulver Rad Raster Rechteck Recht Register Relais Ritzel
    Rohr Ruder Salz Schema Schiff Schloss Seil Sieb Siegel Signal Silber Skript Spiel Stück Suffix
    Symbol System Tal Team Tier Tuch Update Ventil Verfahren Verhalten Verzeichnis Viertel Vlies
    Volk Volumen Wachs Wasser Werk Wesen Wetter Wort Zeichen Zelt Zeug Ziel Zimmer
    Zubehör""".split()
)
MASCULINE_NOUNS = frozenset(
    """Adapter Alkohol Anker Antrieb Anteil Apparat Arm Artikel Balken Ball Befehl Begriff Behälter
    Bereich Bericht Besuch Betrieb Beutel Bezug Bildschirm Blick Bogen Bolzen Bügel Chip Code
    Computer Deckel Dienst Dorn Druck Drucker Dübel Effekt Fehler Finger Flansch Flügel Fuß Geber
    Gegenstand Gewinn Grad Griff Gurt Haken Halter Hebel Impuls Index Inhalt Kamin Keil Kern Kessel
    Knoten Kolben Konflikt Kontakt Kontext Körper Kragen Kreis Kristall Mantel Monat Nachteil
    Ordner Ort Parameter Pegel Pfad Pfeil Pol Preis Prozess Puffer Punkt Rahmen Rechner Regler
    Reifen Riegel Riemen Ring Schalter Schein Schenkel Schieber Schirm Schlitten Schlitz Schlüssel
    Schnitt Schritt Schuh Schutz Server Sitz Sockel Speicher Spiegel Steg Stecker Stein Stift Stil
    Stoff Strahl Stutzen Tag Tank Termin Test Text Tisch Titel Träger Treiber Typ Verkehr
    Versuch Vorteil Wagen Wandler Wechsel Weg Wert Winkel Zapfen Zeiger Zugriff Zweck Zweig
    Zylinder""".split()
)
