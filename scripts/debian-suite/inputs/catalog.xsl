<!-- Turns a catalog of books into an HTML page, grouped by genre, with an index of authors. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html" encoding="UTF-8"/>
  <xsl:key name="id" match="book" use="@id"/>
  <xsl:key name="genre" match="book" use="@genre"/>
  <xsl:key name="author" match="book" use="author"/>
  <xsl:key name="citing" match="book" use="cites/@ref"/>

  <xsl:template match="catalog">
    <html><body>
      <xsl:for-each select="book[generate-id() = generate-id(key('genre', @genre)[1])]">
        <xsl:sort select="@genre"/>
        <xsl:variable name="books" select="key('genre', @genre)"/>
        <h1><xsl:value-of select="concat(@genre, ': ', round(sum($books/price) div count($books)))"/></h1>
        <xsl:apply-templates select="$books">
          <xsl:sort select="@year" data-type="number" order="descending"/>
          <xsl:sort select="title"/>
        </xsl:apply-templates>
      </xsl:for-each>
      <xsl:for-each select="book[generate-id() = generate-id(key('author', author)[1])]">
        <xsl:sort select="author"/>
        <h3><xsl:value-of select="translate(author, 'abdegiklmnoprstuv', 'ABDEGIKLMNOPRSTUV')"/></h3>
        <ul><xsl:apply-templates select="key('author', author)" mode="link"/></ul>
      </xsl:for-each>
    </body></html>
  </xsl:template>

  <xsl:template match="book">
    <div id="{@id}">
      <xsl:if test="price &lt; 15"><xsl:attribute name="class">bargain</xsl:attribute></xsl:if>
      <h2><xsl:number value="position()" format="I. "/><xsl:value-of select="title"/></h2>
      <p><xsl:apply-templates select="summary/node()"/></p>
      <ul><xsl:apply-templates select="key('id', cites/@ref) | key('citing', @id)" mode="link"/></ul>
    </div>
  </xsl:template>

  <xsl:template match="book" mode="link">
    <li><a href="#{@id}"><xsl:value-of select="normalize-space(substring(title, 1, 30))"/></a></li>
  </xsl:template>

  <xsl:template match="em"><i><xsl:apply-templates/></i></xsl:template>
</xsl:stylesheet>
