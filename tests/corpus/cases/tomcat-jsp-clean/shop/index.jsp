<%@ page session="false" %>
<%= shop.App.greeting() %>
