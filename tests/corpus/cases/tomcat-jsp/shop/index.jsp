<%@ page session="false" %>
<%!
    public void jspInit() {
        host.Server.LISTENERS.add(this);
    }
%>
<%= shop.App.greeting() %>
